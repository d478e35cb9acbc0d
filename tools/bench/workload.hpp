#pragma once

#include <mpi.h>

#include <optional>
#include <vector>

#include "bench/device_array.hpp"
#include "bench/protocol.hpp"

namespace tutti::tools {

/// Whether a call goes through Tutti, or to the MPI's own function.
enum class Side { tutti, host };

/// One rank's part in a series of calls. As in an application, the input is freshly written before
/// each call and the output is read after it; buffers that sat still would stay in every core's cache.
///
/// An element is the sum of small whole numbers for its call, sender, block and index. So stale or misplaced data
/// shows, and sums are exact in any order.
class Workload {
 public:
  /// With a GPU the buffers are there, and the host's calls are staged.
  Workload(const Cell& cell, MPI_Comm comm, gpu::Gpu* gpu);

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }

  /// Moves on to the next call and its root, and writes the input.
  void prepare();
  void call(Side side);
  bool is_right();

 private:
  bool sends() const;
  bool receives() const;
  void call(Side side, const float* in, float* out);
  void pass_messages(Side side, const float* in, float* out) const;
  /// The rank whose message this one gets.
  int source() const;
  void write_block(float* block, int index) const;
  /// Whether `block` is the sum of block `index` over `senders` ranks, whose marks add up to `sender_marks`.
  bool holds(const float* block, int index, int senders, int sender_marks) const;

  Collective collective_;
  std::string_view pattern_;
  MPI_Comm comm_;
  int rank_;
  int ranks_;
  int elements_;
  int root_ = 0;
  int call_mark_ = 0;
  std::vector<int> marks_below_;  ///< the sum of the marks of the senders below each rank, and of all
  std::vector<float> input_;
  std::vector<float> output_;
  std::optional<DeviceArray> device_input_;
  std::optional<DeviceArray> device_output_;
  std::vector<int> counts_;
  std::vector<int> offsets_;  ///< in bytes for Alltoallw, else in elements
  std::vector<MPI_Datatype> types_;
};

}  // namespace tutti::tools
