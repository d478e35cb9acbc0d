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
  [[gnu::always_inline]] Owned<Kind> take(Arguments&... arguments) {
    if (spares_ == nullptr) [[unlikely]]
      add_spare(arguments...);
    return Owned<Kind>(static_cast<Kind*>(std::exchange(spares_, spares_->next_spare)));
  }

  [[gnu::always_inline]] void put_back(Kind& operation) {
    operation.state = Operation::State::inactive;
    operation.is_persistent = false;
    operation.next_spare = std::exchange(spares_, &operation);
  }

 private:
  template <class... Arguments>
  [[gnu::noinline]] void add_spare(Arguments&... arguments) {
    spares_ = &all_.emplace_back(arguments...);
  }

  Operation* spares_ = nullptr;
  std::deque<Kind> all_;
};

}  // namespace tutti::progress
