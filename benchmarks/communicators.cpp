// Times a loop of dup or split, Allreduce and free, through Tutti and on the MPI alone, in turns.
#include <mpi.h>

#include <array>
#include <cstdio>

#include "base/median.hpp"
#include "native/lookup.hpp"

namespace {

constexpr int batches = 41;
constexpr int rounds = 200;

struct Side {
  decltype(&MPI_Comm_dup) dup;
  decltype(&MPI_Comm_split) split;
  decltype(&MPI_Allreduce) allreduce;
  decltype(&MPI_Comm_free) free;
};

auto sides() {
  return std::array{
      Side{MPI_Comm_dup, MPI_Comm_split, MPI_Allreduce, MPI_Comm_free},
      Side{TUTTI_NATIVE(Comm_dup), TUTTI_NATIVE(Comm_split), TUTTI_NATIVE(Allreduce), TUTTI_NATIVE(Comm_free)}};
}

double microseconds_per_round(const Side& side, bool splits, int rank, int ranks) {
  TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int round = 0; round < rounds; ++round) {
    MPI_Comm comm = MPI_COMM_NULL;
    splits ? side.split(MPI_COMM_WORLD, 0, round % 2 == 0 ? rank : -rank, &comm) : side.dup(MPI_COMM_WORLD, &comm);
    int sum = 0;
    side.allreduce(&round, &sum, 1, MPI_INT, MPI_SUM, comm);
    if (sum != round * ranks) MPI_Abort(MPI_COMM_WORLD, 1);
    side.free(&comm);
  }
  return (MPI_Wtime() - start) / rounds * 1e6;
}

}  // namespace

int main() {
  MPI_Init(nullptr, nullptr);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (const bool splits : {false, true}) {
    std::array<std::array<double, batches>, 2> times{};
    for (int batch = 0; batch < batches; ++batch) {
      for (std::size_t side = 0; side < sides().size(); ++side)
        times[side][batch] = microseconds_per_round(sides()[side], splits, rank, ranks);
    }
    const double ours = tutti::median(times[0]);
    const double theirs = tutti::median(times[1]);
    if (rank == 0) {
      std::printf("%-5s %8.2f us with Tutti, %8.2f us without, ratio %.2f\n", splits ? "split" : "dup", ours, theirs,
                  ours / theirs);
    }
  }
  MPI_Finalize();
}
