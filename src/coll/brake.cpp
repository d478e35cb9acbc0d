#include "coll/brake.hpp"

#include <array>
#include <bit>
#include <chrono>
#include <map>

#include "base/per_thread.hpp"

namespace tutti {

Result run_braked(std::size_t factor, std::size_t kind, const Call& call, FunctionRef<Result()> run) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const Result result = run();
  const Clock::time_point end = Clock::now();
  if (result == Result::declined) return result;
  auto& fastest = per_thread<std::map<std::array<std::size_t, 3>, Clock::duration>>();
  // By powers of two, so that calls of ever new sizes do not grow the table.
  const std::array key = {kind, std::bit_ceil(call.send[0].bytes), std::bit_ceil(call.receive[0].bytes)};
  // More than this was surely spent waiting.
  const auto longest = std::chrono::nanoseconds(2000 + key[1] + key[2]);
  Clock::duration& time = fastest.try_emplace(key, longest).first->second;
  time = std::min(time, end - start);
  while (Clock::now() < end + time * static_cast<int>(factor - 1)) {
  }
  return result;
}

}  // namespace tutti
