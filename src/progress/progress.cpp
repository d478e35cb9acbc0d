#include "progress/progress.hpp"

#include <algorithm>

#include "base/scope_exit.hpp"

namespace tutti::progress {
namespace {

/// So that a call costs no more for many orphans.
constexpr std::size_t few_orphans = 4;

}  // namespace

void Progress::release(Owned<> operation) {
  if (operation->state != Operation::State::active || operation->test_as_orphan()) return;
  has_orphans_ = true;
  if (operation->is_passive) {
    passive_receives_ += static_cast<std::size_t>(operation->may_receive());
    passive_orphans_.push_back(std::move(operation));
    // A rank may make no other calls, and its earlier orphans have to end.
    if (messages.front()->work(0)) messages.front()->work(0);
    return sweep_passive_orphans(few_orphans);
  }
  if (operation->needs_polling()) has_polled_orphans_ = true;
  orphans_.push_back(std::move(operation));
}

void Progress::sweep_passive_orphans(std::size_t most_unfinished) {
  for (std::size_t left = passive_orphans_.size(); left > 0 && most_unfinished > 0; --left) {
    Owned<> orphan = std::move(passive_orphans_.front());
    passive_orphans_.pop_front();
    const bool is_done = orphan->state == Operation::State::done;
    if (is_done || !orphan->is_passive) passive_receives_ -= static_cast<std::size_t>(orphan->may_receive());
    if (is_done) continue;
    --most_unfinished;
    orphan->is_passive ? passive_orphans_.push_back(std::move(orphan)) : release(std::move(orphan));
  }
}

void Progress::test_orphans(After after) {
  const Lock lock(*this);
  if (std::exchange(is_testing_orphans_, true)) return;
  const ScopeExit end([&] { is_testing_orphans_ = false; });

  // A sender may have told the program that a receive is done, which this rank has yet to copy.
  const bool needs_all = after == After::any_call && (passive_receives_ > 0 || !orphans_.empty());
  for (MessageWork* work : messages) {
    needs_all ? void(work->catch_up()) : work->catch_up_for_orphans();
    work->finish_matched_orphans();
  }
  sweep_passive_orphans(few_orphans);
  // Testing or disposing of one may add another.
  for (std::size_t i = 0; i < orphans_.size(); ++i) {  // NOLINT(modernize-loop-convert)
    Operation& orphan = *orphans_[i];
    if (orphan.test_as_orphan()) Owned<>(orphans_[i].release());
  }
  std::erase(orphans_, nullptr);
  has_orphans_ = !orphans_.empty() || !passive_orphans_.empty();
  has_polled_orphans_ = std::ranges::any_of(orphans_, &Operation::needs_polling);
}

void Progress::await_orphans(std::uintptr_t communicator) {
  wait_until(false, [&] {
    const Lock lock(*this);
    test_orphans();
    sweep_passive_orphans();
    const auto freed = latest_frees_.find(communicator);
    const auto is_awaited = [&](const Owned<>& each) {
      return each && each->communicator == communicator &&
             (freed == latest_frees_.end() || each->frees_before >= freed->second);
    };
    return std::ranges::none_of(orphans_, is_awaited) && std::ranges::none_of(passive_orphans_, is_awaited);
  });
}

void Progress::note_freed(std::uintptr_t communicator, bool has_requests) {
  const Lock lock(*this);
  if (!has_requests && !has_orphans()) return latest_frees_.clear();
  latest_frees_[communicator] = ++frees_;
}

void Progress::close() {
  test_orphans();
  for (Owned<>& orphan : orphans_) orphan.release()->abandon();
  for (Owned<>& orphan : passive_orphans_) orphan.release()->abandon();
  orphans_.clear();
  passive_orphans_.clear();
  passive_receives_ = 0;
  has_orphans_ = has_polled_orphans_ = false;
}

bool Progress::catch_up() {
  const Lock lock(*this);
  return std::ranges::count_if(messages, &MessageWork::catch_up) > 0;
}

void Progress::work_while_idle() {
  if (messages.empty()) return;
  const Lock lock(*this);
  for (MessageWork* work : messages) work->work_while_idle();
  leave();
}

void Progress::wait_longer(bool may_sleep, FunctionRef<bool()> done, FunctionRef<void(LongWait&)> explain) {
  // Threads that spin for the lock only keep it from each other.
  const bool has_company = is_threaded_ && ++waiting_threads_ > 1;
  const ScopeExit end([&] {
    if (is_threaded_) --waiting_threads_;
  });

  Waiter waiter({is_oversubscribed() || has_company, poll_mpi_, may_sleep});
  if (!messages.empty()) waiter.sleep = [this](std::chrono::nanoseconds longest) { messages.front()->sleep(longest); };
  waiter.explain = explain;
  unsigned idle_polls = 0;
  const auto has_worked = [&] {
    if (has_polled_orphans() && idle_polls % 16 == 0) test_orphans();
    const Lock lock(*this);
    if (std::ranges::any_of(messages, [&](MessageWork* work) { return work->work(idle_polls); })) return true;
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
