#pragma once

#include "Print.h"

class Stream : public Print {
 public:
  virtual int available() = 0;
  virtual int read() = 0;
  virtual int peek() = 0;

  void setTimeout(unsigned long ms) { timeoutMs_ = ms; }
  String readStringUntil(char end);

 private:
  unsigned long timeoutMs_ = 1000;
};
