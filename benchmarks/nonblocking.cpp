// Times nonblocking collectives, each awaited at once, and a blocking neighbourhood collective on a ring, through Tutti
// and on the MPI alone. Inputs are rewritten and results checked on every call, and the root rotates.
// prints: CALL BYTES TUTTI_US HOST_US
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <vector>

#include "in_turns.hpp"
#include "native/lookup.hpp"

namespace {

int rank = 0;
int ranks = 0;
MPI_Comm ring = MPI_COMM_NULL;

struct Operands {
  bool is_hosts;
  float* input;
  float* output;
  int count;
  int root;
  MPI_Request* request;
};

/// A rank's input is the number of the call plus its rank.
struct Kind {
  const char* name;
  void (*start)(const Operands&);
  /// What each block of this rank's result holds.
  std::vector<int> (*expected)(int call, int root);
  bool deals = false;  ///< its input has several blocks
};

std::vector<int> sum(int call, int /*root*/) { return {ranks * call + ranks * (ranks - 1) / 2}; }

std::vector<int> from_all(int call, int /*root*/) {
  std::vector<int> blocks(ranks);
  std::ranges::generate(blocks, [&] { return call++; });
  return blocks;
}

#define TIMED(name, ...) [](const Operands& o) { (o.is_hosts ? TUTTI_NATIVE(name) : MPI_##name)(__VA_ARGS__); }

const Kind kinds[] = {
    {"Ibcast", TIMED(Ibcast, rank == o.root ? o.input : o.output, o.count, MPI_FLOAT, o.root, ring, o.request),
     [](int call, int root) { return std::vector(rank == root ? 0 : 1, call + root); }},
    {"Ireduce", TIMED(Ireduce, o.input, o.output, o.count, MPI_FLOAT, MPI_SUM, o.root, ring, o.request),
     [](int call, int root) { return rank == root ? sum(call, root) : std::vector<int>{}; }},
    {"Iallreduce", TIMED(Iallreduce, o.input, o.output, o.count, MPI_FLOAT, MPI_SUM, ring, o.request), sum},
    {"Iallgather", TIMED(Iallgather, o.input, o.count, MPI_FLOAT, o.output, o.count, MPI_FLOAT, ring, o.request),
     from_all},
    {"Ialltoall", TIMED(Ialltoall, o.input, o.count, MPI_FLOAT, o.output, o.count, MPI_FLOAT, ring, o.request),
     from_all, true},
    {"Neighbor_alltoall", TIMED(Neighbor_alltoall, o.input, o.count, MPI_FLOAT, o.output, o.count, MPI_FLOAT, ring),
     [](int call, int) {
       return std::vector{call + (rank + ranks - 1) % ranks, call + (rank + 1) % ranks};
     },
     true}};

/// Microseconds per call on the slowest rank.
double time_calls(const Kind& kind, bool is_hosts, int calls, std::vector<float>& input, std::vector<float>& output) {
  const auto count = static_cast<int>(output.size()) / ranks;
  double seconds = 0;
  for (int call = 0; call < calls; ++call) {
    std::fill_n(input.begin(), kind.deals ? input.size() : count, static_cast<float>(call + rank));
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier(ring);
    seconds -= MPI_Wtime();
    kind.start({is_hosts, input.data(), output.data(), count, call % ranks, &request});
    (is_hosts ? TUTTI_NATIVE(Wait) : MPI_Wait)(&request, MPI_STATUS_IGNORE);
    seconds += MPI_Wtime();
    const float* block = output.data();
    for (const int value : kind.expected(call, call % ranks)) {
      if (std::count(block, block + count, static_cast<float>(value)) != count) MPI_Abort(ring, 1);
      block += count;
    }
  }
  TUTTI_NATIVE(Allreduce)(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, ring);
  return seconds / calls * 1e6;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2) {
    std::fprintf(stderr, "this needs at least two ranks\n");
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  const int is_periodic = 1;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, &is_periodic, 0, &ring);
  for (const Kind& kind : kinds) {
    for (const int bytes : {8, 256, 4 << 10, 64 << 10, 1 << 20}) {
      std::vector<float> input(bytes / sizeof(float) * ranks);
      std::vector<float> output(input.size());
      const double slow_us = time_calls(kind, true, ranks, input, output);
      const int calls = ranks * std::clamp(static_cast<int>(1000 / slow_us), 2, 500);
      const auto [ours, host] =
          tutti::in_turns(11, [&](int side) { return time_calls(kind, side == 1, calls, input, output); });
      if (rank == 0) std::printf("%s %d %.3f %.3f\n", kind.name, bytes, ours, host);
    }
  }
  MPI_Comm_free(&ring);
  MPI_Finalize();
}
