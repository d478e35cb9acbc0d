#pragma once

#include <map>

#include "gpu/run.hpp"

namespace tutti::gpu {

/// How the ranks of a call wait for each other. They do so on the CPU: processes that share a GPU are time-sliced, so a
/// kernel that waited for a peer's kernel would hold up that very kernel.
class HostBarrier {
 public:
  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Waits for all ranks, and returns the OR of their bits.
  virtual bool pass(bool flag_bit) = 0;

  /// A few KiB that this rank writes, and that all read after the next `pass`.
  virtual std::byte* own_shared_area() = 0;
  virtual const std::byte* shared_area_of(int rank) = 0;

 protected:
  ~HostBarrier() = default;
};

/// The GPUs of a team. It runs collectives by kernels that load and store in the other ranks' buffers.
class GpuTeam {
 public:
  /// Each phase of a schedule works on `segment_bytes` of a message at a time.
  GpuTeam(Driver& driver, std::size_t segment_bytes) : driver_(driver), segment_bytes_(segment_bytes) {}

  /// Room in the scratch block with which `run` is sure to take a bcast, an allgather or a reduce-scatter. Null on all
  /// ranks if it would not. Collective.
  Block reserve(HostBarrier& barrier, Gpu& gpu);

  /// Collective. False on all ranks if the call has to be staged instead; no buffer has been written then. Throws Error
  /// on all ranks if a GPU fails later.
  bool run(HostBarrier& barrier, Gpu& gpu, const Job& job, const Block& reserved = nullptr);

 private:
  /// Learns the wiring. False unless all ranks give the same digest. Another barrier has to follow.
  bool meet(HostBarrier& barrier, Gpu& gpu, std::uint64_t digest);
  const Schedule& schedule_for(Collective collective, int root);

  Driver& driver_;
  std::size_t segment_bytes_;
  std::vector<BusId> bus_ids_;
  Wiring wiring_;
  std::map<std::pair<Collective, int>, Schedule> schedules_;
};

}  // namespace tutti::gpu
