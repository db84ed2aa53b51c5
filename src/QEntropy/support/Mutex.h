#pragma once

namespace qentropy {
namespace detail {

// Recursive, so that a sketch's Source or Storage may call the library without hanging it.
class Mutex {
 public:
  virtual bool take(bool wait) = 0;
  virtual void give() = 0;

 protected:
  ~Mutex() = default;
};

class Lock {
 public:
  enum Patience : bool { IfFree, Wait };

  explicit Lock(Mutex& mutex, Patience patience = Wait)
      : mutex_(mutex.take(patience == Wait) ? &mutex : nullptr) {}
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    if (held()) mutex_->give();
  }

  bool held() const { return mutex_ != nullptr; }

 private:
  Mutex* mutex_;
};

}  // namespace detail
}  // namespace qentropy
