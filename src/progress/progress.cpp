#include "progress/progress.hpp"

#include <algorithm>

#include "base/scope_exit.hpp"

namespace tutti::progress {

void Progress::release(Owned<> operation) {
  if (operation->state != Operation::State::active || operation->test()) return;
  has_orphans_ = true;
  if (operation->needs_polling()) has_polled_orphans_ = true;
  orphans_.push_back(std::move(operation));
}

void Progress::test_orphans() {
  const Lock lock(*this);
  if (std::exchange(is_testing_orphans_, true)) return;
  const ScopeExit end([&] { is_testing_orphans_ = false; });

  // Testing or disposing of one may add another.
  for (std::size_t i = 0; i < orphans_.size(); ++i) {
    Operation& orphan = *orphans_[i];
    if (orphan.test_as_orphan()) Owned<>(orphans_[i].release());
  }
  std::erase(orphans_, nullptr);
  has_orphans_ = !orphans_.empty();
  has_polled_orphans_ = std::ranges::any_of(orphans_, &Operation::needs_polling);
}

void Progress::await_orphans(std::uintptr_t communicator) {
  wait_until(false, [&] {
    const Lock lock(*this);
    test_orphans();
    return std::ranges::none_of(orphans_,
                                [&](const Owned<>& each) { return each && each->communicator == communicator; });
  });
}

void Progress::close() {
  test_orphans();
  for (Owned<>& orphan : orphans_) orphan.release()->abandon();
  orphans_.clear();
  has_orphans_ = has_polled_orphans_ = false;
}

bool Progress::catch_up() {
  if (messages == nullptr) return false;
  const Lock lock(*this);
  return messages->catch_up();
}

void Progress::work_while_idle() {
  if (messages == nullptr) return;
  const Lock lock(*this);
  messages->work_while_idle();
  leave();
}

void Progress::wait_longer(bool may_sleep, FunctionRef<bool()> done) {
  // Threads that spin for the lock only keep it from each other.
  const bool has_company = is_threaded_ && ++waiting_threads_ > 1;
  const ScopeExit end([&] {
    if (is_threaded_) --waiting_threads_;
  });

  Waiter waiter({is_oversubscribed() || has_company, poll_mpi_, may_sleep});
  unsigned idle_polls = 0;
  const auto has_worked = [&] {
    if (has_polled_orphans() && idle_polls % 16 == 0) test_orphans();
    if (messages == nullptr) return ++idle_polls, false;
    const Lock lock(*this);
    if (messages->work(idle_polls)) return true;
    ++idle_polls;
    return false;
  };
  // Work starts the waiter's spinning anew.
  for (bool is_done = false; !is_done;) {
    waiter.until([&] {
      // On an oversubscribed node the MPI's test may have given the CPU away already, and not have looked again.
      return has_worked() | (is_done = done() || (is_oversubscribed() && !may_sleep && done()));
    });
  }
}

}  // namespace tutti::progress
