// The MPI program behind `tutti bench`; protocol.hpp gives its arguments and output. Tutti and the host take turns in
// one job, since separate jobs differ by more than most effects. All bookkeeping goes through PMPI, so that Tutti
// sees only the measured calls.
#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/median.hpp"
#include "bench/timer.hpp"

namespace tutti::tools {
namespace {

constexpr std::array sides = {Side::tutti, Side::host};
constexpr int rounds = 9;

struct Setup {
  int rank = 0;
  double seconds_per_cell = 0;
  double skew_seconds = 0;
  gpu::Gpu* gpu = nullptr;
};

/// The median seconds per call of each side.
std::array<double, 2> measure(const Setup& setup, const Cell& cell) {
  Timer timer({.gpu = setup.gpu}, cell, Pacing::stream, setup.skew_seconds);
  const double share = setup.seconds_per_cell / (2 * (rounds + 1));
  const std::array calls = {timer.fit_calls(sides[0], share), timer.fit_calls(sides[1], share)};
  std::array<std::array<double, rounds>, 2> times{};
  for (int round = 0; round < rounds; ++round) {
    for (const int place : {0, 1}) {
      const int side = (round + place) % 2;  // neither always goes first
      times[side][round] = timer.run(sides[side], calls[side], round).timed;
    }
  }
  return {median(times[0]), median(times[1])};
}

void drive(const Setup& setup, const std::vector<Cell>& cells) try {
  for (const Cell& cell : cells) {
    const auto [tutti, host] = measure(setup, cell);
    if (setup.rank == 0) std::printf("%s %.6g %.6g\n", timed_tag.data(), tutti * 1e6, host * 1e6);
    std::fflush(stdout);
  }
} catch (const WrongResult& wrong) {
  // MPI_Abort could lose this line; the command turns it into a failure.
  const char* side = wrong.side == Side::tutti ? "tutti" : "host";
  if (setup.rank == 0) std::printf("%s %s %d\n", wrong_tag.data(), side, wrong.rank);
  std::fflush(stdout);
}

}  // namespace
}  // namespace tutti::tools

int main(int argc, char** argv) {
  if (argc < 6 || argc % 2 != 0) {
    std::fputs("tutti: this program is a part of `tutti bench`; run that instead\n", stderr);
    return 2;
  }
  MPI_Init(nullptr, nullptr);
  tutti::tools::Setup setup{.seconds_per_cell = std::atof(argv[1]), .skew_seconds = std::atof(argv[2]) * 1e-6};
  MPI_Comm_rank(MPI_COMM_WORLD, &setup.rank);
  try {
    if (std::atoi(argv[3]) != 0) setup.gpu = &tutti::tools::take_gpu();
    tutti::tools::drive(setup, tutti::tools::cells_in(argv + 4, argv + argc));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tutti: rank %d of the benchmark failed: %s\n", setup.rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
