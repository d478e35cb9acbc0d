#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "coll/select/algorithms.hpp"
#include "coll/select/node_map.hpp"
#include "mpi/runtime/heap.hpp"

namespace tutti::mpi {

/// The engine, built when the first team forms. Until then a job has paid for no topology and no peer's heap.
class LazyEngine {
 public:
  LazyEngine(const Settings& settings, Tuning tuning, std::unique_ptr<NodeMap> node_map, void (*poll_mpi)())
      : settings_(settings), tuning_(std::move(tuning)), node_map_(std::move(node_map)), poll_mpi_(poll_mpi) {}

  const NodeMap& node_map() const { return *node_map_; }

  Engine& get() {
    std::call_once(built_, [&] {
      NodePosition position = node_map_->take_position(settings_, poll_mpi_);
      position.has_buffers_in_heap = is_heap_shared_with_program();
      engine_.emplace(settings_, position, poll_mpi_, std::move(tuning_));
    });
    return *engine_;
  }

  /// As the engine's. No other thread may be in MPI.
  std::vector<std::uint64_t> calls() {
    return engine_ ? engine_->calls() : std::vector<std::uint64_t>(algorithm_table().size());
  }

 private:
  const Settings& settings_;
  Tuning tuning_;
  std::unique_ptr<NodeMap> node_map_;
  void (*poll_mpi_)();
  std::once_flag built_;
  std::optional<Engine> engine_;
};

}  // namespace tutti::mpi
