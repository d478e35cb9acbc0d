#pragma once

#include <functional>

#include "coll/hier/context.hpp"
#include "transport/multicast_sender.hpp"

namespace tutti {

/// A hierarchical team's broadcasts by multicast among the first leaders of its nodes. The multicast group is formed in
/// the first broadcast that `suits`, and all ranks give it up together unless every leader hears every other.
class Multicast {
 public:
  /// Joins the group that a key stands for. Throws Error.
  using Joiner = std::function<std::unique_ptr<Datagrams>(std::uint64_t key)>;

  explicit Multicast(Joiner joiner) : joiner_(std::move(joiner)) {}

  static bool suits(const NodeLayout& node_layout, std::size_t bytes);

  /// False on all ranks if the call needs another algorithm. With `gpus`, those spread the data within each node.
  bool run(HierContext& context, const Call& call, NodeGpus* gpus);

  /// To be called when the node layout has changed.
  void reset();

  /// How many packets this rank has had to send again since the last call of this function.
  std::uint64_t take_repairs() { return multicast_sender_ ? multicast_sender_->take_repairs() : 0; }

 private:
  enum class State : std::uint8_t { untried, working, failed };

  bool form(HierContext& context);

  Joiner joiner_;
  State state_ = State::untried;
  std::size_t segment_bytes_ = 0;
  std::optional<MulticastSender> multicast_sender_;
};

}  // namespace tutti
