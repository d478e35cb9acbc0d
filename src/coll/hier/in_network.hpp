#pragma once

#include <chrono>

#include "coll/hier/context.hpp"
#include "transport/aggregator.hpp"

namespace tutti {

/// A hierarchical team's barriers, reduces and allreduces through an aggregator: a switch or a reduction server. Each
/// node reduces a piece, its first leader has the aggregator reduce the nodes' pieces, and the node shares the result,
/// while further pieces are in flight.
///
/// All ranks know whether the team holds one of the aggregator's contexts. They ask to get or keep a context after 2, 4
/// … 256 calls, and then after every 256.
class InNetwork {
 public:
  explicit InNetwork(std::unique_ptr<Aggregator> aggregator) : aggregator_(std::move(aggregator)) {}

  /// False on all ranks if the call needs another algorithm; its buffers are untouched then.
  bool run(HierContext& context, Collective collective, const Call& call, bool is_native);

  /// To be called when the node layout has changed.
  void reset();

 private:
  using Clock = std::chrono::steady_clock;

  void bid(HierContext& context);
  void race(HierContext& context);
  bool pass(HierContext& context, Collective collective, const Call& call);

  std::unique_ptr<Aggregator> aggregator_;
  std::optional<Aggregator::Limits> context_;
  std::optional<bool> beats_schedules_;  ///< whether the aggregator beats the schedules on long messages
  std::uint64_t calls_ = 0;
  double load_ = 0;
  Clock::time_point since_;
};

}  // namespace tutti
