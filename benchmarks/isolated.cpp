// Times single calls, each begun after a barrier and ended by its slowest rank, and prints the milliseconds of each.
// usage: isolated CALL BYTES TIMES
// CALL is allreduce, bcast, reduce, allgather or alltoall, with blocks of BYTES and a rotating root; or a plain
// transfer from the first rank to the last, `one_way` or `both_ways`.
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "native/lookup.hpp"

namespace {

/// In pieces, since a long message's handshake would queue behind the data that goes the other way.
void transfer(float* out, float* in, int count, int peer, bool sends, bool receives) {
  constexpr int piece = 8192;
  std::vector<MPI_Request> requests;
  for (int at = 0; at < count; at += piece) {
    const int some = std::min(piece, count - at);
    if (receives) MPI_Irecv(in + at, some, MPI_FLOAT, peer, 0, MPI_COMM_WORLD, &requests.emplace_back());
    if (sends) MPI_Isend(out + at, some, MPI_FLOAT, peer, 0, MPI_COMM_WORLD, &requests.emplace_back());
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const MPI_Comm world = MPI_COMM_WORLD;
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(world, &rank);
  MPI_Comm_size(world, &ranks);
  const int count = argc == 4 ? std::max(std::atoi(argv[2]) / 4, 0) : 0;
  std::vector<float> input(static_cast<std::size_t>(count) * ranks);
  std::vector<float> output(input.size());
  float* out = input.data();
  float* in = output.data();
  const int last = ranks - 1;
  const bool is_end = rank == 0 || rank == last;
  const std::map<std::string, std::function<void(int)>> calls = {
      {"allreduce", [&](int) { MPI_Allreduce(out, in, count, MPI_FLOAT, MPI_SUM, world); }},
      {"bcast", [&](int root) { MPI_Bcast(out, count, MPI_FLOAT, root, world); }},
      {"reduce", [&](int root) { MPI_Reduce(out, in, count, MPI_FLOAT, MPI_SUM, root, world); }},
      {"allgather", [&](int) { MPI_Allgather(out, count, MPI_FLOAT, in, count, MPI_FLOAT, world); }},
      {"alltoall", [&](int) { MPI_Alltoall(out, count, MPI_FLOAT, in, count, MPI_FLOAT, world); }},
      {"one_way", [&](int) { transfer(out, in, count, last - rank, rank == 0, rank == last); }},
      {"both_ways", [&](int) { transfer(out, in, count, last - rank, is_end, is_end); }}};
  if (count == 0 || !calls.contains(argv[1])) {
    if (rank == 0) std::fprintf(stderr, "usage: isolated CALL BYTES TIMES\n");
    MPI_Finalize();
    return 2;
  }
  for (int turn = 0; turn < std::atoi(argv[3]); ++turn) {
    std::ranges::fill(input, static_cast<float>(turn));
    TUTTI_NATIVE(Barrier)(world);
    double seconds = -MPI_Wtime();
    calls.at(argv[1])(turn % ranks);
    seconds += MPI_Wtime();
    TUTTI_NATIVE(Allreduce)(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, world);
    if (rank == 0) std::printf("%.3f\n", 1e3 * seconds);
    std::fflush(stdout);
  }
  MPI_Finalize();
}
