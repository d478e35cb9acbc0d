#pragma once

#include <deque>
#include <vector>

#include "progress/operation.hpp"

namespace tutti::progress {

/// Operations of one kind, which are used again so that starting one allocates nothing. They never move.
template <class Kind>
class Pool {
 public:
  /// An inactive one. The arguments are for the constructor, should a new one be needed.
  template <class... Arguments>
  Owned<Kind> take(Arguments&... arguments) {
    if (spares_.empty()) spares_.push_back(&all_.emplace_back(arguments...));
    Owned<Kind> operation(spares_.back());
    spares_.pop_back();
    return operation;
  }

  void put_back(Kind& operation) {
    operation.state = Operation::State::inactive;
    operation.is_persistent = false;
    operation.completion = {};
    spares_.push_back(&operation);
  }

 private:
  std::deque<Kind> all_;
  std::vector<Kind*> spares_;
};

}  // namespace tutti::progress
