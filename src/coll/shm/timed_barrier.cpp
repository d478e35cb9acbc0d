#include "coll/shm/timed_barrier.hpp"

#include "coll/shm/context.hpp"

namespace tutti {
namespace {

// The word has, from the top: the call's number, the attempt before that call, the purpose, the arrivals, and whether
// the barrier is cancelled. The first two only rise.
constexpr std::uint64_t cancelled = 1;
constexpr std::uint64_t arrival = 2;
constexpr int purpose_shift = 13;
constexpr int attempt_shift = 22;
constexpr int call_shift = 32;
constexpr std::uint64_t most_attempts = (1 << (call_shift - attempt_shift)) - 1;
static_assert(max_team_size * arrival < 1 << purpose_shift);
static_assert(TimedBarrier::most_purposes == 1 << (attempt_shift - purpose_shift));

/// Negative if the word is that of an earlier barrier.
std::int64_t order_of(std::uint64_t word, std::uint64_t own) {
  return static_cast<std::int64_t>((word >> attempt_shift << attempt_shift) - (own >> attempt_shift << attempt_shift));
}

}  // namespace

bool TimedBarrier::pass(Channel& channel, unsigned purpose, Waiter waiter, std::chrono::nanoseconds patience) {
  if (std::exchange(call_, channel.call()) != channel.call()) attempts_ = 0;
  if (++attempts_ > most_attempts) return false;
  const std::uint64_t own = call_ << call_shift | attempts_ << attempt_shift | purpose << purpose_shift;
  const std::uint64_t complete = own + channel.size() * arrival;
  const auto is_open = [&](std::uint64_t word) { return word >= own && word < complete && (word & cancelled) == 0; };
  TimedBarrierWords& words = channel.watch(0).timed_barrier;

  std::uint64_t word = words.state.load();
  std::uint64_t next = 0;
  do {
    if (order_of(word, own) > 0) return false;
    next = order_of(word, own) < 0 ? own + arrival : is_open(word) ? word + arrival : word | cancelled;
  } while (!words.state.compare_exchange_weak(word, next));
  // The next barrier may replace the state before all have seen it, but cannot be passed without them.
  if (next == complete) words.passed.store(own);

  const auto deadline = std::chrono::steady_clock::now() + patience;
  waiter.until([&] {
    word = words.state.load();
    if (is_open(word) && std::chrono::steady_clock::now() > deadline)
      words.state.compare_exchange_strong(word, word | cancelled);
    return words.passed.load() == own || (!is_open(word) && word != complete);
  });
  if (words.passed.load() != own) return false;
  channel.begin_call({});
  channel.finish_call();
  return true;
}

}  // namespace tutti
