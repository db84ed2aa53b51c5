#pragma once

#include <cstdint>
#include <string>
#include <vector>

using Bytes = std::vector<uint8_t>;

// Spaces are for the reader.
inline Bytes fromHex(const std::string& text) {
  Bytes bytes;
  for (size_t i = 0; i < text.size(); i += text[i] == ' ' ? 1 : 2) {
    if (text[i] != ' ') bytes.push_back(std::stoi(text.substr(i, 2), nullptr, 16));
  }
  return bytes;
}
