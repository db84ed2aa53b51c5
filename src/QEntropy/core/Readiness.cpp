#include "Readiness.h"

namespace qentropy {
namespace detail {
namespace {

using Event = Readiness::Event;
using State = Readiness::State;

// In any state from `first` to `last`, the event leads to `next`. In any other it changes nothing.
const struct {
  Event event;
  State first, last, next;
} Transitions[] = {
    {Event::Stop, State::Stopped, State::ChipFed, State::Stopped},
    {Event::SelfTestFailed, State::Stopped, State::Broken, State::Broken},
    {Event::SelfTestPassed, State::Stopped, State::Broken, State::Unseeded},
    {Event::NoSeed, State::Unseeded, State::StorageFailed, State::Unseeded},
    {Event::StorageNotStarted, State::Unseeded, State::StorageFailed, State::AwaitingStorage},
    {Event::StorageFailed, State::Unseeded, State::StorageFailed, State::StorageFailed},
    {Event::SeedReplaced, State::Unseeded, State::StorageFailed, State::Seeded},
    {Event::CreditFull, State::Unseeded, State::Seeded, State::Credited},
    {Event::ChipCredited, State::Unseeded, State::Credited, State::ChipFed},
};

}  // namespace

bool Readiness::handle(Event event) {
  const State before = state_;
  for (const auto& row : Transitions) {
    if (row.event == event && row.first <= before && before <= row.last) state_ = row.next;
  }
  return state_ != before;
}

Status Readiness::status() const {
  switch (state_) {
    case State::Stopped:
      return Status::NotStarted;
    case State::Broken:
      return Status::SelfTestFailed;
    case State::Unseeded:
      return Status::NotReady;
    case State::AwaitingStorage:
      return Status::StorageNotStarted;
    case State::StorageFailed:
      return Status::StorageFailed;
    case State::Seeded:
    case State::Credited:
    case State::ChipFed:
      return Status::Ok;
  }
  return Status::NotReady;
}

}  // namespace detail
}  // namespace qentropy
