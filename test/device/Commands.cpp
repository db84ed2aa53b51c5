#include "Commands.h"

#include <iostream>
#include <map>

namespace {

std::map<std::string, void (*)(Call&)>& commands() {
  static std::map<std::string, void (*)(Call&)> all;
  return all;
}

}  // namespace

Command::Command(const char* name, void (*run)(Call&)) { commands()[name] = run; }

void runNextCommand() {
  std::string line;
  if (!std::getline(std::cin, line)) exit(0);
  Call call(line);
  commands().at(call.next())(call);
  Serial.println(call.reply().c_str());
}

std::string Call::next() {
  std::string argument;
  in_ >> argument;
  return argument;
}

Bytes Call::bytes() {
  const std::string hex = next();
  Bytes data;
  for (size_t i = 0; i + 1 < hex.size(); i += 2)
    data.push_back(std::stoi(hex.substr(i, 2), nullptr, 16));
  return data;
}

std::string Call::text() {
  const Bytes data = bytes();
  return {data.begin(), data.end()};
}

void Call::put(const char* name, long long value) { putJson(name, std::to_string(value)); }

void Call::put(const char* name, const std::string& value) { putJson(name, '"' + value + '"'); }

void Call::put(const char* name, const uint8_t* data, size_t size) {
  std::string hex;
  for (size_t i = 0; i < size; i++) {
    hex += "0123456789abcdef"[data[i] >> 4];
    hex += "0123456789abcdef"[data[i] & 15];
  }
  put(name, hex);
}

void Call::putJson(const char* name, const std::string& json) {
  out_ += (out_.empty() ? "\"" : ", \"") + std::string(name) + "\": " + json;
}
