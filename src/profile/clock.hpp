#pragma once

#include <cstdint>
#include <span>

#include "base/function_ref.hpp"

namespace tutti::profile {

/// The processor's own counter, which runs at one rate on all CPUs of a node and is cheap to read.
using Ticks = std::int64_t;

[[gnu::always_inline]] inline Ticks ticks() {
#if defined(__x86_64__)
  return static_cast<Ticks>(__builtin_ia32_rdtsc());
#else
  Ticks count = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#endif
}

/// The kernel's steady clock.
std::int64_t steady_nanoseconds();

/// Good to a part in a thousand. The first call takes 50 us.
double nanoseconds_per_tick();

/// One moment, as ticks and on a clock that several ranks have in common.
struct Moment {
  Ticks count = 0;
  std::int64_t nanoseconds = 0;

  /// The common clock is `offset` behind the steady one.
  static Moment now(std::int64_t offset);
};

/// Turns ticks into common time by interpolating between two moments, so clocks that drift apart evenly do no harm.
class Timeline {
 public:
  Timeline(Moment from, Moment to);

  std::int64_t nanoseconds_at(Ticks count) const {
    return from_.nanoseconds +
           static_cast<std::int64_t>(static_cast<double>(count - from_.count) * nanoseconds_per_tick);
  }

  const double nanoseconds_per_tick;

 private:
  Moment from_;
};

/// Replaces each value by its maximum over some ranks. Collective.
using Maximize = FunctionRef<void(std::span<std::int64_t>)>;

/// How far this rank's steady clock is ahead of the common clock, which is the first rank's less that rank's `guess`.
/// No rank leaves an exchange before all have entered it, which bounds the offset from both sides; a `guess` within the
/// bounds is kept. Collective.
std::int64_t agree_on_offset(Maximize maximize, bool is_first, std::int64_t guess,
                             std::int64_t (*clock)() = steady_nanoseconds);

}  // namespace tutti::profile
