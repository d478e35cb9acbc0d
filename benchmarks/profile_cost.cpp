// Nanoseconds per call of the quickest calls, to compare runs with and without `--profile`. Two ranks.
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/median.hpp"
#include "profile/clock.hpp"

namespace {

/// The median of several batches. `body` makes `calls` calls on the longest path.
template <class Body>
void time_calls(const char* name, int calls, Body body) {
  constexpr int turns = 20000;
  std::array<double, 15> batches{};
  for (double& seconds : batches) {
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (int turn = 0; turn < turns; ++turn) body();
    seconds = MPI_Wtime() - start;
  }
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) std::printf("%s %.1f\n", name, tutti::median(batches) / turns / calls * 1e9);
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const MPI_Comm world = MPI_COMM_WORLD;
  double in = 1;
  double out = 0;
  int flag = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  time_calls("barrier", 1, [&] { MPI_Barrier(world); });
  time_calls("allreduce", 1, [&] { MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, world); });
  time_calls("bcast", 1, [&] { MPI_Bcast(&out, 1, MPI_DOUBLE, 0, world); });
  time_calls("allreduce_alone", 1, [&] { MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF); });
  time_calls("sendrecv", 1, [&] {
    MPI_Sendrecv(&in, 1, MPI_DOUBLE, 1 - rank, 0, &out, 1, MPI_DOUBLE, 1 - rank, 0, world, MPI_STATUS_IGNORE);
  });
  time_calls("irecv_send_wait", 3, [&] {
    MPI_Irecv(&out, 1, MPI_DOUBLE, 1 - rank, 0, world, &request);
    MPI_Send(&in, 1, MPI_DOUBLE, 1 - rank, 0, world);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  });
  time_calls("test", 1, [&] { MPI_Test(&request, &flag, MPI_STATUS_IGNORE); });
  // What no profiler can do without.
  time_calls("two_clock_reads", 1, [&] {
    const auto start = tutti::profile::ticks();
    flag += static_cast<int>(tutti::profile::ticks() - start);
  });
  MPI_Finalize();
}
