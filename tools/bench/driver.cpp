// The MPI program behind `tutti bench`; protocol.hpp gives its arguments and output. Tutti and the host take turns in
// one job, since separate jobs differ by more than most effects. All bookkeeping goes through PMPI, so that Tutti
// sees only the measured calls.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "bench/workload.hpp"

namespace tutti::tools {
namespace {

constexpr std::array sides = {Side::tutti, Side::host};
constexpr int rounds = 9;
constexpr double most_turns = 1e8;
/// Up to this size, reading the clock around each call would disturb more than timing the writing and checking too.
constexpr std::size_t largest_batched_bytes = 1024;

double now() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

struct Setup {
  int rank = 0;
  int ranks = 0;
  double seconds_per_cell = 0;
  double skew_seconds = 0;
};

/// Thrown on all ranks together.
struct WrongResult {
  Side side;
  int rank;
};

/// Seconds per call, on the slowest rank.
struct Batch {
  double timed;
  double wall;  ///< with the writing, checking and skew
};

class Timer {
 public:
  Timer(const Setup& setup, const Cell& cell)
      : setup_(setup),
        workload_(cell, setup.rank, setup.ranks),
        batched_(cell.block_bytes <= largest_batched_bytes && setup.skew_seconds == 0) {}

  /// The median seconds per call of each side.
  std::array<double, 2> measure() {
    const std::array<int, 2> turns = {fit_turns(sides[0]), fit_turns(sides[1])};
    std::array<std::array<double, rounds>, 2> times{};
    for (int round = 0; round < rounds; ++round) {
      for (const int place : {0, 1}) {
        const int side = (round + place) % 2;  // neither always goes first
        times[side][round] = run(sides[side], turns[side], round).timed;
      }
    }
    for (auto& side : times) std::sort(side.begin(), side.end());
    return {times[0][rounds / 2], times[1][rounds / 2]};
  }

 private:
  /// How many turns fill a batch's share of the time. Finding out also warms the path up.
  int fit_turns(Side side) {
    const double share = setup_.seconds_per_cell / (2 * (rounds + 1));
    run(side, 1, 0);
    for (int turns = 1;; turns *= 4) {
      const double fit = share / (run(side, turns, 0).wall * setup_.ranks);
      if (fit <= 4 * turns || turns >= most_turns) return static_cast<int>(std::clamp(fit, 1.0, most_turns));
    }
  }

  /// In one turn each rank is the root once. Both sides meet the same delays in the same round.
  Batch run(Side side, int turns, int round) {
    const long calls = long{turns} * setup_.ranks;
    std::mt19937 random(round * setup_.ranks + setup_.rank);
    std::uniform_real_distribution<double> delay(0, setup_.skew_seconds);
    bool right = true;
    double inside = 0;
    PMPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    for (long i = 0; i < calls; ++i) {
      workload_.prepare();
      if (batched_) {
        workload_.call(side);
      } else {
        const double entry = setup_.skew_seconds > 0 ? stay_busy(delay(random)) : now();
        workload_.call(side);
        inside += now() - entry;
      }
      right &= workload_.is_right();
    }
    const double wall = now() - start;

    std::array<double, 3> worst = {batched_ ? wall : inside, wall, right ? -1.0 : setup_.rank};
    PMPI_Allreduce(MPI_IN_PLACE, worst.data(), worst.size(), MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (worst[2] >= 0) throw WrongResult{side, static_cast<int>(worst[2])};
    return {.timed = worst[0] / calls, .wall = worst[1] / calls};
  }

  /// Stands for computation, so it keeps the CPU. Returns the time at its end.
  static double stay_busy(double seconds) {
    double time = now();
    for (const double end = time + seconds; time < end;) time = now();
    return time;
  }

  Setup setup_;
  Workload workload_;
  bool batched_;
};

void drive(const Setup& setup, char** pairs, char** end) try {
  for (; pairs != end; pairs += 2) {
    const auto* name = std::find(collective_names.begin(), collective_names.end(), pairs[0]);
    const Cell cell{all_collectives.at(name - collective_names.begin()), std::strtoull(pairs[1], nullptr, 10)};
    const auto [tutti, host] = Timer(setup, cell).measure();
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
  if (argc < 5 || argc % 2 == 0) {
    std::fputs("tutti: this program is a part of `tutti bench`; run that instead\n", stderr);
    return 2;
  }
  MPI_Init(nullptr, nullptr);
  tutti::tools::Setup setup{.seconds_per_cell = std::atof(argv[1]), .skew_seconds = std::atof(argv[2]) * 1e-6};
  MPI_Comm_rank(MPI_COMM_WORLD, &setup.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &setup.ranks);
  try {
    tutti::tools::drive(setup, argv + 3, argv + argc);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tutti: rank %d of the benchmark failed: %s\n", setup.rank, error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
