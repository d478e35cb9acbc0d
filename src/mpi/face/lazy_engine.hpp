#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "mpi/face/heap.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/node_map.hpp"

namespace tutti::mpi {

/// The engine, built when the first team forms. Until then a job has paid for no topology and no peer's heap.
class LazyEngine {
 public:
  LazyEngine(const Settings& settings, Tuning tuning, std::unique_ptr<Roster> roster, void (*poll_host)())
      : settings_(settings), tuning_(std::move(tuning)), roster_(std::move(roster)), poll_host_(poll_host) {}

  const Roster& roster() const { return *roster_; }

  Engine& get() {
    std::call_once(built_, [&] {
      NodeSeat seat = roster_->take_seat(settings_, poll_host_);
      seat.has_buffers_in_heap = is_heap_shared_with_program();
      engine_.emplace(settings_, seat, poll_host_, std::move(tuning_));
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
  std::unique_ptr<Roster> roster_;
  void (*poll_host_)();
  std::once_flag built_;
  std::optional<Engine> engine_;
};

}  // namespace tutti::mpi
