#pragma once

#include "bench/workload.hpp"

namespace tutti::tools {

double now();

/// The ranks that make the timed calls.
struct Ranks {
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Comm bookkeeping = comm;  ///< the same ranks, for all other calls
  Side bookkeeper = Side::host;
  gpu::Gpu* gpu = nullptr;  ///< if set, it holds this rank's buffers

  void meet() const;
  void maximize(double* values, int count) const;
};

enum class Pacing {
  stream,    ///< call after call, as in a program's loop
  isolated,  ///< each starts after a barrier, and lasts until its last rank has left
  rested,    ///< the same after a pause, in which links empty their queues and regain their credit
};

/// Thrown on all ranks together.
struct WrongResult {
  Side side;
  int rank;
};

/// Seconds per call.
struct Batch {
  double timed;     ///< on the slowest rank
  double quickest;  ///< on the quickest rank, of isolated calls
  double wall;      ///< with the writing, checking and skew
};

/// Times one collective at one size, and checks every result. All its functions are collective.
class Timer {
 public:
  Timer(const Ranks& group, const Cell& cell, Pacing pacing, double skew_seconds = 0);

  /// How many calls fill this time. Finding out also warms the path up.
  long fit_calls(Side side, double seconds);

  /// All sides meet the same delays in the same round.
  Batch run(Side side, long calls, int round = 0);

 private:
  Ranks group_;
  Workload workload_;
  Pacing pacing_;
  double skew_seconds_;
  bool is_batched_;
};

}  // namespace tutti::tools
