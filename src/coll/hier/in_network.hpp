#pragma once

#include <chrono>

#include "coll/hier/context.hpp"
#include "transport/aggregator.hpp"

namespace tutti {

/// A hierarchical team's barriers, reduces and allreduces through an aggregator. Each node reduces a piece, its first
/// leader has the network reduce that, and the node shares the result, while further pieces are under way.
///
/// All ranks know whether the hierarchical team has a context. They bid for one, or to keep it, after 2, 4 … 256 calls
/// and then after every 256.
class InNetwork {
 public:
  explicit InNetwork(std::unique_ptr<Aggregator> aggregator) : aggregator_(std::move(aggregator)) {}

  /// False on all ranks if the call has to go another way; its buffers are untouched then.
  bool run(HierContext& context, Collective collective, const Call& call, bool is_native);

  /// For a new node layout.
  void reset();

 private:
  using Clock = std::chrono::steady_clock;

  void bid(HierContext& context);
  void race(HierContext& context);
  bool pass(HierContext& context, Collective collective, const Call& call);

  std::unique_ptr<Aggregator> aggregator_;
  std::optional<Aggregator::Limits> context_;
  std::optional<bool> is_wide_;  ///< it beats the schedules on long messages
  std::uint64_t calls_ = 0;
  double load_ = 0;
  Clock::time_point since_;
};

}  // namespace tutti
