#include "coll/select/mpi_races.hpp"

#include "base/arithmetic.hpp"

namespace tutti {
namespace {

/// Below this size a call's time varies more, and trials are cheap.
constexpr std::size_t long_bytes = 64 * kib;
/// The first call sets things up.
constexpr std::uint32_t calls_before_race = 1;
constexpr std::uint32_t calls_between_races = 256;
constexpr std::uint32_t calls_after_cancelling = 16;

/// Within a node a near tie is Tutti's: an MPI's single copy slows the program's next write, which no trial sees.
constexpr double least_gain_within_node = 0.95;
/// Between nodes Tutti has to be this much faster. The MPI knows the network, and the time of a short call there
/// depends on the order in which the ranks come, which a trial changes.
constexpr double least_gain_between_nodes = 1.05;
constexpr double least_short_gain_between_nodes = 1.2;

/// Within a node a trial costs several short calls. And a team's first long calls are slow: they touch the pages of its
/// staging buffers, and hold the race of `cma`.
std::uint32_t calls_before_race_on_node(std::size_t block_bytes) {
  constexpr std::size_t warm_up_bytes = 8 * mib;
  return std::clamp<std::size_t>(warm_up_bytes / std::max(block_bytes, kib), 8, 64);
}

/// Four times as long after each repeat, up to a limit.
std::uint32_t backed_off(std::uint32_t calls, unsigned repeats) { return calls << 2 * std::min(repeats, 6U); }

}  // namespace

MpiRaces::MpiRaces(bool spans_nodes, bool starts_on_mpi) : spans_nodes_(spans_nodes), starts_on_mpi_(starts_on_mpi) {
  // All collectives start alike, and copying costs a short-lived communicator less.
  for (std::size_t number = 0; number < size_classes; ++number) {
    if (starts_on_mpi) races_[number].end(true);
    const bool comes_early = spans_nodes || (starts_on_mpi && !is_short(number));
    races_[number].wait(comes_early ? calls_before_race : calls_before_race_on_node(least_bytes_of(number)));
  }
  for (std::size_t first = size_classes; first < count; first += size_classes)
    std::copy_n(races_.begin(), size_classes, races_.begin() + static_cast<std::ptrdiff_t>(first));
}

bool MpiRaces::is_short(std::size_t number) const { return least_bytes_of(number) < long_bytes; }

MpiRaces::Turn MpiRaces::take_turn(std::size_t number, TrialSync& sync) {
  Race& race = races_[number];
  Trials& trials = trials_[number];
  const TrialSync::Start start = sync.start(number, !trials.is_void);
  if (start == TrialSync::Start::cancelled) {
    race.put_off(backed_off(calls_after_cancelling, race.repeats()));
    return {race.is_won()};
  }
  trials.is_void |= start == TrialSync::Start::alone;
  // The ranks agree at the start of one more call, since a rank whose trial has failed may be gone at its end.
  const unsigned trial_count = !is_short(number) ? 8 : spans_nodes_ ? RaceCosts::most_trials : 16;
  if (race.trials_done() == trial_count) return decide(number, trial_count, sync);
  const Turn turn{race.is_challengers_turn(), &trials.costs.by_trial[race.trials_done()]};
  race.end_trial();
  return turn;
}

MpiRaces::Turn MpiRaces::decide(std::size_t number, unsigned trial_count, TrialSync& sync) {
  Race& race = races_[number];
  Trials trials = trials_.extract(number).mapped();
  std::array<std::int64_t, RaceCosts::most_trials + 1> values{};
  *std::ranges::copy(trials.costs.by_trial, values.begin()).out = static_cast<std::int64_t>(trials.is_void);
  // A rank that has started alone knows the outcome already.
  sync.maximize(values, !trials.is_void);
  std::copy_n(values.begin(), RaceCosts::most_trials, trials.costs.by_trial.begin());

  Turn turn{race.is_won()};
  if (values.back() == 0) {
    // Between nodes the time also depends on the root, and the fastest trials would show only some roots.
    turn.speed_up = trials.costs.ratio(trial_count, trial_count * (spans_nodes_ ? 3 : 2) / 8);
    turn.is_mpis = *turn.speed_up < (!spans_nodes_      ? least_gain_within_node
                                     : is_short(number) ? least_short_gain_between_nodes
                                                        : least_gain_between_nodes);
  }
  race.end(turn.is_mpis);
  // A race for all sizes has been decided on those of a few calls.
  const bool is_for_all = !tells_sizes_apart(static_cast<Collective>(number / size_classes), spans_nodes_);
  // Tutti may have won on host memory, and the next calls may be on GPUs.
  const unsigned most_repeats = starts_on_mpi_ && !turn.is_mpis ? 1 : is_for_all ? 3 : UINT8_MAX;
  race.wait(backed_off(calls_between_races, std::min(race.repeats(), most_repeats)));
  return turn;
}

}  // namespace tutti
