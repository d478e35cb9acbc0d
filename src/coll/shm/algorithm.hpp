#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "coll/call.hpp"
#include "coll/shm/context.hpp"
#include "coll/shm/task.hpp"
#include "model/work.hpp"

namespace tutti {

/// What must work on a node for an algorithm to run.
enum class Needs : std::uint8_t { nothing, heap, cma };

struct Traits {
  /// An algorithm that needs something also holds a vote, and declines unless all ranks' buffers suit it.
  Needs needs = Needs::nothing;
  /// True if operands are not reduced in rank order in one pass. Operators that forbid this are then declined.
  bool regroups = false;
  /// True if the algorithm reads nothing from a peer before the header of the call's first step, which carries the
  /// value given to `Channel::set_short_fingerprint`.
  bool opens_with_header = false;
  UsedKnobs used_knobs;
  /// The algorithm's critical path, for the cost model.
  Work (*work)(const Load&) = nullptr;

  constexpr bool may_decline() const { return needs != Needs::nothing || regroups; }
};

/// An algorithm for one collective on a node. All ranks of a team run the same algorithm. If it declines a call, it
/// does so on all ranks, which then try the next algorithm. Each rank ends the call with `Channel::finish_call`.
struct Algorithm {
  std::string_view name;
  std::string_view summary;
  /// Runs the call to its end.
  Result (*run)(Context&, const Call&) = nullptr;
  /// Starts the call as a Task, which the tests interleave with others. Null for an algorithm that runs straight
  /// through.
  Task (*start)(Context&, const Call&) = nullptr;
  /// The largest block that the algorithm accepts in a team of this size.
  std::size_t (*max_bytes)(int ranks) = [](int) { return SIZE_MAX; };
  Traits traits;
};

/// Runs one of the engine's internal calls from start to end. No tuning applies to it.
inline void run_aside(Context& context, const Algorithm& algorithm, const Call& call) {
  context.knobs = {};
  context.channel.begin_call({});
  algorithm.run(context, call);
  context.channel.finish_call();
}

/// Wraps a coroutine as an Algorithm.
template <Task (*start)(Context&, const Call&)>
constexpr Algorithm suspendable(std::string_view name, std::string_view summary, Traits traits) {
  const auto run = [](Context& context, const Call& call) {
    Task task = start(context, call);
    while (!task.done()) context.channel.waiter().until([&] { return task.advance(); });
    // In a series of large calls, no single wait may last long enough to poll the MPI.
    if (std::max(call.send.first.bytes, call.receive.first.bytes) >= 64 * kib) context.channel.waiter().poll_mpi();
    return task.status();
  };
  return {.name = name, .summary = summary, .run = run, .start = start, .traits = traits};
}

}  // namespace tutti
