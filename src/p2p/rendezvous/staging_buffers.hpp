#pragma once

#include <array>
#include <optional>
#include <vector>

#include "p2p/rendezvous/node_view.hpp"

namespace tutti {

/// One rank's free descriptor slots, and the staging buffers in which its messages wait for their receivers. Only
/// the pages in use are committed.
class StagingBuffers {
 public:
  /// Of all staging buffers together.
  static constexpr std::size_t most_bytes = 64 * mib;

  StagingBuffers(NodeView& node_view, bool lines_migrate);

  /// A slot whose send descriptor has a staging buffer of `bytes`, unless slots or memory have run out.
  std::optional<std::size_t> take(int receiver, std::size_t bytes);

  /// The sender is done with the slot, which is reused once the receiver is done too.
  void retire(std::size_t slot) { retired_.push_back(slot); }

  /// The slots whose messages may not have been received.
  const std::vector<std::size_t>& retired() const { return retired_; }

  /// Keeps a ping-pong buffer that this rank has read, for its next message to `peer`.
  void keep_ping_pong(int peer, const StagingBuffer& stage) { routes_[peer].held.push_back(stage); }

 private:
  struct Block {
    std::byte* data = nullptr;
    std::size_t bytes = 0;
  };

  struct Route {
    std::vector<StagingBuffer> held;
    int made = 0;
  };

  void collect();
  std::optional<StagingBuffer> take_ping_pong(int receiver);
  bool provide(Block& block, std::size_t bytes);
  void release(Block& block);

  NodeView& node_view_;
  int ping_pongs_left_;
  std::vector<Route> routes_;
  std::array<Block, DescriptorTable::slot_count> blocks_;
  std::size_t total_bytes_ = 0;
  std::vector<std::size_t> free_;  ///< the most recently freed last
  std::vector<std::size_t> retired_;
};

}  // namespace tutti
