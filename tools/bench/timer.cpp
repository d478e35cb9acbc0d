#include "bench/timer.hpp"

#include <sched.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>

#include "native/lookup.hpp"

namespace tutti::tools {
namespace {

constexpr double rest_seconds = 1e-3;
constexpr double most_calls = 1e9;
/// Up to this size, reading the clock around each call would disturb more than timing the writing and checking too.
constexpr std::size_t largest_batched_bytes = 1024;

/// Stands for computation, so it keeps the CPU. Returns the time at its end.
double stay_busy(double seconds) {
  double time = now();
  for (const double end = time + seconds; time < end;) time = now();
  return time;
}

}  // namespace

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void Ranks::meet() const { (bookkeeper == Side::tutti ? MPI_Barrier : TUTTI_NATIVE(Barrier))(bookkeeping); }

void Ranks::maximize(double* values, int count) const {
  (bookkeeper == Side::tutti ? MPI_Allreduce : TUTTI_NATIVE(Allreduce))(MPI_IN_PLACE, values, count, MPI_DOUBLE,
                                                                        MPI_MAX, bookkeeping);
}

Timer::Timer(const Ranks& group, const Cell& cell, Pacing pacing, double skew_seconds)
    : group_(group),
      workload_(cell, group.comm, group.gpu),
      pacing_(pacing),
      skew_seconds_(skew_seconds),
      is_batched_(cell.block_bytes <= largest_batched_bytes && skew_seconds == 0 && pacing == Pacing::stream &&
                  group.gpu == nullptr) {}

long Timer::fit_calls(Side side, double seconds) {
  // In one turn each rank is the root once, which matters where a root can run ahead.
  const long turn = pacing_ == Pacing::stream ? workload_.ranks() : 1;
  const bool is_long = run(side, 1).wall > 8 * seconds;
  if (is_long && turn == 1) return 1;
  for (long calls = turn;; calls *= 4) {
    const double fit = std::min(seconds / run(side, calls).wall, most_calls);
    if (fit <= 4 * static_cast<double>(calls)) return std::max(static_cast<long>(fit) / turn, 1L) * turn;
  }
}

Batch Timer::run(Side side, long calls, int round) {
  std::mt19937 random(round * workload_.ranks() + workload_.rank());
  std::uniform_real_distribution<double> delay(0, skew_seconds_);
  bool right = true;
  double inside = 0;
  double quickest = 0;
  group_.meet();
  const double start = now();
  for (long i = 0; i < calls; ++i) {
    workload_.prepare();
    if (is_batched_) {
      workload_.call(side);
    } else {
      for (const double end = now() + rest_seconds; pacing_ == Pacing::rested && now() < end;) sched_yield();
      if (pacing_ != Pacing::stream) group_.meet();
      const double entry = skew_seconds_ > 0 ? stay_busy(delay(random)) : now();
      workload_.call(side);
      const double seconds = now() - entry;
      std::array<double, 2> extremes = {seconds, -seconds};
      if (pacing_ != Pacing::stream) group_.maximize(extremes.data(), extremes.size());
      inside += extremes[0];
      quickest -= extremes[1];
    }
    right &= workload_.is_right();
  }
  const double wall = now() - start;

  std::array<double, 4> worst = {is_batched_ ? wall : inside, quickest, wall, right ? -1.0 : workload_.rank()};
  group_.maximize(worst.data(), worst.size());
  if (worst[3] >= 0) throw WrongResult{side, static_cast<int>(worst[3])};
  const auto count = static_cast<double>(calls);
  return {worst[0] / count, worst[1] / count, worst[2] / count};
}

}  // namespace tutti::tools
