#pragma once

#include <map>

#include "gpu/run.hpp"

namespace tutti::gpu {

/// How the ranks of a call wait for each other. They do so on the CPU: processes that share a GPU take turns on it, so
/// a kernel that waited for a peer's would hold up that very kernel.
class HostBarrier {
 public:
  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Waits for all, and tells whether any has raised its hand.
  virtual bool pass(bool hand) = 0;

  /// A few KiB that this rank writes, and that all read after the next `pass`.
  virtual std::byte* own_shared_area() = 0;
  virtual const std::byte* shared_area_of(int rank) = 0;

 protected:
  ~HostBarrier() = default;
};

/// The GPUs of a team. It runs collectives by kernels that load and store in the other ranks' buffers.
class GpuTeam {
 public:
  /// `segment_bytes` of a message are under way in each phase of a schedule.
  GpuTeam(Driver& driver, std::size_t segment_bytes) : driver_(driver), segment_bytes_(segment_bytes) {}

  /// Whether a rank has failed to reach another. The same on all.
  bool is_hopeless() const { return is_hopeless_; }

  /// Collective. False on all ranks if the call has to go another way; no buffer has been written then. Throws Error on
  /// all if a GPU fails later.
  bool run(HostBarrier& barrier, Gpu& gpu, const Job& job);

 private:
  const Schedule& schedule_for(const Job& job, HostBarrier& barrier, const std::vector<BusId>& bus_ids);

  Driver& driver_;
  std::size_t segment_bytes_;
  bool is_hopeless_ = false;
  std::vector<BusId> bus_ids_;
  Wiring wiring_;
  std::map<std::pair<Collective, int>, Schedule> schedules_;
};

}  // namespace tutti::gpu
