#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "node/call.hpp"
#include "node/context.hpp"
#include "node/task.hpp"

namespace tutti {

/// One way to run one collective on a node. All ranks of a team run the same one, and each then ends the call with
/// `Channel::finish_call`.
struct Algorithm {
  std::string_view name;
  std::string_view summary;
  /// Runs the call to its end.
  Status (*run)(Context&, const Call&) = nullptr;
  /// Starts the call as a Task. Null for an algorithm that runs straight through.
  Task (*start)(Context&, const Call&) = nullptr;
  /// The largest block that it takes in a team of this size.
  std::size_t (*max_bytes)(int ranks) = [](int) { return SIZE_MAX; };
};

/// The algorithm that a coroutine implements.
template <Task (*start)(Context&, const Call&)>
constexpr Algorithm suspendable(std::string_view name, std::string_view summary) {
  const auto run = [](Context& context, const Call& call) {
    Task task = start(context, call);
    while (!task.done()) context.channel.waiter().until([&] { return task.advance(); });
    return task.status();
  };
  return {.name = name, .summary = summary, .run = run, .start = start};
}

}  // namespace tutti
