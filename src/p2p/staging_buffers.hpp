#pragma once

#include <array>
#include <optional>
#include <vector>

#include "p2p/node_view.hpp"

namespace tutti {

/// One rank's free slots, and the memory in which its messages wait for their receivers. A stage is as long as its
/// message, so that a sender can always finish alone, but only the pages in use are committed.
class Stages {
 public:
  /// Of all stages together.
  static constexpr std::size_t most_bytes = 256 * mib;

  Stages(District& district, bool lines_migrate);

  /// A slot whose consignment has a stage of `bytes`, unless slots or memory have run out.
  std::optional<std::size_t> take(int receiver, std::size_t bytes);

  /// The sender is done with the slot. It is used again once its receiver is too.
  void retire(std::size_t slot) { retired_.push_back(slot); }

  /// The slots whose messages may not have been received.
  const std::vector<std::size_t>& retired() const { return retired_; }

  /// Keeps a shuttle that this rank has read, for its next message to `peer`.
  void keep_shuttle(int peer, const Stage& stage) { routes_[peer].held.push_back(stage); }

 private:
  struct Block {
    std::byte* data = nullptr;
    std::size_t bytes = 0;
  };

  struct Route {
    std::vector<Stage> held;
    int made = 0;
  };

  void collect();
  std::optional<Stage> take_shuttle(int receiver);
  bool provide(Block& block, std::size_t bytes);
  void release(Block& block);

  District& district_;
  int shuttles_left_;
  std::vector<Route> routes_;
  std::array<Block, Depot::slot_count> blocks_;
  std::size_t total_bytes_ = 0;
  std::vector<std::size_t> free_;  ///< the latest last
  std::vector<std::size_t> retired_;
};

}  // namespace tutti
