#include "Servers.h"

namespace qentropy {
namespace detail {

Status Servers::add(const Credentials& credentials) {
  if (count_ == MaxCount) return Status::TooManyServers;
  const Status status = servers_[count_].load(credentials);
  if (status.ok()) count_++;
  return status;
}

Status Servers::addAddress(const char* host, uint16_t port) {
  if (count_ == 0) return Status::NoServer;
  if (count_ == MaxCount) return Status::TooManyServers;
  Server& added = servers_[count_];
  added.fleet = first();
  added.localName[0] = '\0';
  added.path = first()->path;
  added.group = first()->group;
  const Status status = added.setAddress(host, port);
  if (status.ok()) count_++;
  return status;
}

void Servers::clear() {
  stop();
  while (count_ > 0) servers_[--count_].peer.clear();
  outcome_ = Outcome();
}

Status Servers::prepare(uint16_t size) {
  return busy() ? Status::Ok : refill_.prepare(servers_[outcome_.server], size);
}

void Servers::start(uint16_t size, Pace pace, Millis now) {
  if (busy()) stop();
  size_ = size;
  pace_ = pace;
  current_ = outcome_.server;
  left_ = count_;
  outcome_.retryAfterSeconds = 0;
  firstFailure_ = Status::Ok;
  ask(now);
}

// Each gets an equal share of the time, so that a dead one cannot use up the others' turns.
void Servers::ask(Millis now) {
  refill_.start(servers_[current_], size_, settings_.timeoutMs / count_, pace_, now);
}

Status Servers::poll(Millis now) {
  const Status status = refill_.poll(now);
  if (status == Status::Pending) return status;

  left_--;
  if (status.ok()) {
    outcome_.server = current_;
    outcome_.group = groupName(refill_.group());
    if (settings_.serverPolicy == ServerPolicy::Failover) {
      left_ = 0;
      return status;
    }
  } else {
    if (firstFailure_.ok()) firstFailure_ = status;
    if (refill_.retryAfterSeconds() > outcome_.retryAfterSeconds)
      outcome_.retryAfterSeconds = refill_.retryAfterSeconds();
  }
  if (left_ == 0) return firstFailure_;
  current_ = (current_ + 1) % count_;
  ask(now);
  return Status::Pending;
}

void Servers::stop() {
  left_ = 0;
  refill_.disconnect();
}

}  // namespace detail
}  // namespace qentropy
