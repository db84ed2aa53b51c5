#pragma once

#include <QEntropy.h>

#include <sstream>
#include <string>
#include <vector>

using Bytes = std::vector<uint8_t>;

// One command's arguments and its reply.
class Call {
 public:
  explicit Call(const std::string& line) : in_(line) {}

  std::string next();
  long number() { return std::stol(next()); }
  long long wide() { return std::stoll(next()); }
  Bytes bytes();  // from hex, or "-" for none
  std::string text();

  void put(const char* name, long long value);
  void put(const char* name, const std::string& value);
  void put(const char* name, const uint8_t* data, size_t size);
  void put(qentropy::Status status) { put("status", status.c_str()); }
  std::string reply() const { return "{" + out_ + "}"; }

 private:
  void putJson(const char* name, const std::string& json);

  std::istringstream in_;
  std::string out_;
};

// A static one of these adds a command.
struct Command {
  Command(const char* name, void (*run)(Call&));
};

void runNextCommand();
