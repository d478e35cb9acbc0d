#include "mpi/runtime/race_results.hpp"

#include <cmath>
#include <mutex>

#include "base/assert.hpp"
#include "coll/select/mpi_races.hpp"
#include "native/native.hpp"

namespace tutti::mpi {
namespace {

constexpr double logarithm_unit = 1e-4;

struct RaceSums {
  std::int64_t tutti_wins;
  std::int64_t mpi_wins;
  std::int64_t logarithms;  ///< of the speed-ups
};

constinit std::mutex race_mutex;
/// Those within a node, then those between nodes.
constinit std::array<RaceSums, 2 * MpiRaces::count> race_sums{};

}  // namespace

void record_race(std::size_t number, bool spans_nodes, bool has_mpi_won, double speed_up) {
  const std::scoped_lock lock(race_mutex);
  RaceSums& sums = race_sums[number + (spans_nodes ? MpiRaces::count : 0)];
  ++(has_mpi_won ? sums.mpi_wins : sums.tutti_wins);
  sums.logarithms += std::llround(std::log(speed_up) / logarithm_unit);
}

std::vector<profile::RaceOutcome> race_outcomes_of_job() {
  std::vector<RaceSums> all(race_sums.size());
  native.Reduce(race_sums.data(), all.data(), narrow<int>(sizeof race_sums / sizeof(std::int64_t)), abi.int64_type,
                abi.op(Operator::sum), 0, abi.comm_world);
  std::vector<profile::RaceOutcome> outcomes;
  for (std::size_t index = 0; index < all.size(); ++index) {
    const auto [tutti_wins, mpi_wins, logarithms] = all[index];
    if (tutti_wins + mpi_wins == 0) continue;
    const std::size_t number = index % MpiRaces::count;
    const auto collective = static_cast<Collective>(number / MpiRaces::size_classes);
    const bool has_sizes = MpiRaces::tells_sizes_apart(collective, index >= MpiRaces::count);
    const std::size_t below_bytes = has_sizes ? MpiRaces::least_bytes_of(number + 1) : 0;
    outcomes.push_back({.collective = std::string(name_of(collective)),
                        .min_bytes = MpiRaces::least_bytes_of(number),
                        .max_bytes = std::max<std::size_t>(below_bytes, 1) - 1,
                        .between_nodes = index >= MpiRaces::count,
                        .tutti_wins = narrow<std::uint64_t>(tutti_wins),
                        .mpi_wins = narrow<std::uint64_t>(mpi_wins),
                        .speed_up = std::exp(logarithm_unit * static_cast<double>(logarithms) /
                                             static_cast<double>(tutti_wins + mpi_wins))});
  }
  return outcomes;
}

}  // namespace tutti::mpi
