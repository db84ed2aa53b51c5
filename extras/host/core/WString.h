#pragma once

#include <string>

class String {
 public:
  String(const char* text = "") : text_(text) {}

  const char* c_str() const { return text_.c_str(); }
  unsigned length() const { return text_.size(); }
  char operator[](unsigned index) const { return text_[index]; }
  bool equals(const String& other) const { return text_ == other.text_; }
  bool operator==(const String& other) const { return equals(other); }

  String& operator+=(const String& other) {
    text_ += other.text_;
    return *this;
  }

  String& operator+=(char c) {
    text_ += c;
    return *this;
  }

 private:
  std::string text_;
};
