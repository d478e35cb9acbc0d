// Times an 8-byte MPI_Allreduce beside the least that it could cost: two ranks that each write one cache line and wait
// for the other's. Run it with two ranks.

#include <mpi.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <vector>

#include "base/median.hpp"
#include "native/lookup.hpp"

namespace {

constexpr int rounds = 41;
constexpr int calls = 20000;

struct alignas(128) Line {
  std::atomic<std::uint64_t> sequence{0};
};

template <class Exchange>
double nanoseconds_per(Exchange exchange) {
  TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int i = 0; i < calls; ++i) exchange();
  return (MPI_Wtime() - start) / calls * 1e9;
}

using tutti::median;

/// Two lines per round, since a line's address decides which slice of the cache it passes through.
Line* share_lines(int rank, MPI_Win& window) {
  MPI_Aint bytes = rank == 0 ? (2 * rounds + 1) * sizeof(Line) : 0;
  void* memory = nullptr;
  int unit = 0;
  MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
  MPI_Win_shared_query(window, 0, &bytes, &unit, &memory);
  std::size_t space = bytes;
  auto* lines = static_cast<Line*>(std::align(alignof(Line), sizeof(Line) * 2 * rounds, memory, space));
  if (rank == 0) std::uninitialized_default_construct_n(lines, 2 * rounds);
  return lines;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != 2) {
    if (rank == 0) std::fputs("line_exchange needs exactly 2 ranks\n", stderr);
    MPI_Finalize();
    return 2;
  }
  MPI_Win window{};
  Line* lines = share_lines(rank, window);

  std::vector<double> bare;
  std::vector<double> allreduce;
  std::vector<double> ratios;
  for (int round = 0; round < rounds; ++round, lines += 2) {
    std::uint64_t sequence = 0;
    bare.push_back(nanoseconds_per([&] {
      lines[rank].sequence.store(++sequence, std::memory_order_release);
      while (lines[1 - rank].sequence.load(std::memory_order_acquire) < sequence) {
      }
    }));
    double value = 0;
    allreduce.push_back(nanoseconds_per([&] {
      double sum = 0;
      value += 1;
      MPI_Allreduce(&value, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
      if (sum != 2 * value) MPI_Abort(MPI_COMM_WORLD, 3);
    }));
    ratios.push_back(allreduce.back() / bare.back());
  }
  if (rank == 0) {
    std::printf("line exchange %.0f ns, allreduce %.0f ns, ratio %.2f (medians of %d alternating rounds)\n",
                median(bare), median(allreduce), median(ratios), rounds);
  }
  MPI_Win_free(&window);
  MPI_Finalize();
}
