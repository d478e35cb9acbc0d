#include "tune/mpi_lab.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>

#include "base/error.hpp"
#include "base/loaded_object.hpp"
#include "base/median.hpp"
#include "model/site_settings.hpp"
#include "native/lookup.hpp"
#include "tune/protocol.hpp"

namespace tutti::tools {
namespace {

constexpr int most_rounds = 9;
constexpr int least_rounds = 3;
/// After the first rounds a method that takes this many times as long as the best is out.
constexpr double hopeless = 1.3;
/// Calls that outlast this many batches vary little, and get only the first rounds.
constexpr double long_call = 8;

template <class Function>
Function in_binding(const char* name) {
  const auto defines = [&](const LoadedObject& object) { return object.definition(name) != nullptr; };
  return reinterpret_cast<Function>(find_loaded_object(defines).address_of(name));
}

/// Disturbances add time more often than luck takes some away.
double lower_quartile(const std::vector<double>& values) { return quantile(values, 0.25); }

}  // namespace

struct MpiLab::Candidate {
  Experiment experiment;
  std::ptrdiff_t index = 0;
  std::shared_ptr<Timer> timer;
  long calls = 0;
  std::vector<double> slowest;
  std::vector<double> quickest;
  bool is_out = false;
};

MpiLab::MpiLab(double batch_seconds)
    : batch_seconds_(batch_seconds),
      survey_(in_binding<decltype(survey_)>("tutti_survey")),
      impose_(in_binding<decltype(impose_)>("tutti_impose")) {
  settings_ = inherited_settings();
  MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  everyone_ = group_of(true);
  int node = 0;
  int is_served = survey_ != nullptr && survey_(&everyone_.comm, &placement_, &node);
  TUTTI_NATIVE(Allreduce)(MPI_IN_PLACE, &is_served, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  if (is_served == 0) throw Error("Tutti does not serve this job; see the messages above and `tutti info`");

  std::vector<int> nodes(placement_.ranks);
  MPI_Allgather(&node, 1, MPI_INT, nodes.data(), 1, MPI_INT, everyone_.bookkeeping);
  const int widest = std::ranges::max(nodes, {}, [&](int each) { return std::ranges::count(nodes, each); });
  std::vector<int> local_ranks;
  for (int rank = 0; rank < placement_.ranks; ++rank) {
    if (nodes[rank] == widest) local_ranks.push_back(rank);
  }
  MPI_Bcast(&placement_, sizeof placement_, MPI_BYTE, local_ranks.front(), everyone_.bookkeeping);

  groups_ = {{{Party::Kind::all}, everyone_},
             {{Party::Kind::one}, group_of(rank_ == local_ranks.front())},
             {{Party::Kind::node}, group_of(node == widest)}};
  const auto add_pair = [&](int partner) {
    Ranks group = group_of(rank_ == local_ranks.front() || rank_ == partner);
    Placement pair;
    if (rank_ == partner) survey_(&group.comm, &pair, &node);
    Party party{Party::Kind::pair, pair.nodes > 1 ? Tier::network : pair.situation.tier};
    MPI_Bcast(&party, sizeof party, MPI_BYTE, partner, everyone_.bookkeeping);
    if (std::ranges::count(groups_, party, &std::pair<Party, Ranks>::first) == 0) groups_.emplace_back(party, group);
  };
  // Launchers fill domains in order or deal ranks out by turns, and either way these meet every level.
  for (std::size_t distance = 1; distance < local_ranks.size(); distance *= 2) add_pair(local_ranks[distance]);
  if (local_ranks.size() > 3) add_pair(local_ranks.back());
  if (placement_.nodes == 1) return;
  add_pair(static_cast<int>(std::ranges::find_if(nodes, [&](int each) { return each != widest; }) - nodes.begin()));
  // Between nodes the order in which ranks leave a barrier counts, so it must not be the one that suits Tutti.
  groups_.front().second.bookkeeper = Side::host;
}

Ranks MpiLab::group_of(bool is_member) const {
  Ranks group{.bookkeeper = Side::tutti};
  for (MPI_Comm* comm : {&group.comm, &group.bookkeeping}) {
    MPI_Comm_split(MPI_COMM_WORLD, is_member ? 0 : MPI_UNDEFINED, rank_, comm);
    if (is_member) MPI_Barrier(*comm);
  }
  return group;
}

std::vector<Tier> MpiLab::tiers() const {
  std::vector<Tier> found;
  for (const auto& [party, group] : groups_) {
    if (party.kind == Party::Kind::pair) found.push_back(party.tier);
  }
  return found;
}

double MpiLab::seconds() {
  double passed = now() - start_;
  everyone_.maximize(&passed, 1);
  return passed;
}

void MpiLab::hold_rounds(const Ranks& group, std::span<Candidate> entrants, Pacing pacing, bool drops) {
  const auto take_turn = [&](Candidate& entrant) {
    const auto& [party, call, method] = entrant.experiment;
    impose_(&group.comm, call.collective, method.algorithm.c_str(), method.knobs);
    try {
      if (entrant.calls == 0) entrant.calls = entrant.timer->fit_calls(Side::tutti, batch_seconds_);
      // The caches still hold what suited the last entrant.
      if (entrant.calls > 1 || placement_.nodes == 1) entrant.timer->run(Side::tutti, entrant.calls / 8 + 1);
      const Batch batch = entrant.timer->run(Side::tutti, entrant.calls);
      entrant.slowest.push_back(batch.timed);
      entrant.quickest.push_back(batch.quickest);
    } catch (const WrongResult&) {
      throw WrongExperiment{entrant.experiment};
    }
  };
  for (std::size_t i = 0; i < entrants.size(); ++i) {
    const CallShape& call = entrants[i].experiment.call;
    const bool is_like_last = i > 0 && entrants[i - 1].experiment.call == call;
    entrants[i].timer = is_like_last ? entrants[i - 1].timer : std::make_shared<Timer>(group, call, pacing);
  }
  for (int round = 0; round < most_rounds; ++round) {
    for (std::size_t i = 0; i < entrants.size(); ++i) {
      if (Candidate& entrant = entrants[(i + round) % entrants.size()]; !entrant.is_out) take_turn(entrant);
    }
    if (round + 1 != least_rounds) continue;
    double best = median(entrants.front().slowest);
    for (const Candidate& entrant : entrants) best = std::min(best, median(entrant.slowest));
    for (Candidate& entrant : entrants) {
      const bool is_behind = &entrant != entrants.data() && std::ranges::min(entrant.slowest) > hopeless * best;
      entrant.is_out = (drops && is_behind) || (drops ? best : median(entrant.slowest)) > long_call * batch_seconds_;
    }
    if (drops && std::ranges::count(entrants, false, &Candidate::is_out) < 2) return;
  }
}

std::vector<Sample> MpiLab::probe(std::span<const Experiment> experiments) {
  measurements += experiments.size();
  std::vector<Sample> samples(experiments.size());
  for (const auto& [party, group] : groups_) {
    std::vector<Candidate> entrants;
    for (const Experiment& experiment : experiments) {
      if (experiment.party == party) entrants.push_back({experiment, &experiment - experiments.data()});
    }
    if (entrants.empty()) continue;
    const bool is_spread =
        party.kind == Party::Kind::pair ? party.tier == Tier::network : party == Party{} && placement_.nodes > 1;
    double wrong = -1;
    try {
      if (group.comm != MPI_COMM_NULL)
        hold_rounds(group, entrants, is_spread ? Pacing::rested : Pacing::isolated, false);
    } catch (const WrongExperiment& error) {
      wrong = static_cast<double>(std::ranges::find(experiments, error.experiment) - experiments.begin());
    }
    // The other ranks wait here all the while, and so fall asleep.
    everyone_.maximize(&wrong, 1);
    if (wrong >= 0) throw WrongExperiment{experiments[static_cast<std::size_t>(wrong)]};
    for (const Candidate& entrant : entrants) {
      std::array<double, 2> usual{};
      if (!entrant.slowest.empty()) usual = {lower_quartile(entrant.slowest), lower_quartile(entrant.quickest)};
      everyone_.maximize(usual.data(), usual.size());
      samples[entrant.index] = {usual[0], usual[1]};
    }
  }
  return samples;
}

std::vector<double> MpiLab::race(const CallShape& call, std::span<const Method> methods) {
  std::vector<Candidate> entrants;
  for (const Method& method : methods) entrants.push_back({{{}, call, method}});
  // Between nodes a root would run ahead into the MPI's buffers without end.
  measurements += methods.size();
  hold_rounds(groups_.front().second, entrants, placement_.nodes > 1 ? Pacing::isolated : Pacing::stream, !is_patient);
  // The machine drifts, so each is compared with the first round by round.
  const std::vector<double>& first = entrants.front().slowest;
  std::vector<double> seconds;
  for (const Candidate& entrant : entrants) {
    std::vector<double> ratios(std::min(entrant.slowest.size(), first.size()));
    for (std::size_t round = 0; round < ratios.size(); ++round) ratios[round] = entrant.slowest[round] / first[round];
    // Within a node the default is good, and a rival has to beat it in two rounds of three.
    const bool is_wary = placement_.nodes == 1 && !is_patient && ratios.size() > least_rounds;
    seconds.push_back((is_wary ? quantile(ratios, 0.667) : median(ratios)) * median(first));
  }
  return seconds;
}

double MpiLab::race_seconds(double call_seconds) const {
  // Writing and checking take about as long again as a call within a node.
  const double batch =
      std::max(batch_seconds_, call_seconds * (placement_.nodes > 1 ? 1.2 : 2 * (placement_.ranks + 1)));
  return batch * (2 + (call_seconds > long_call * batch_seconds_ ? least_rounds : most_rounds));
}

std::vector<double> MpiLab::share_out(std::size_t count, FunctionRef<double(std::size_t)> work) {
  std::vector<double> results(count, -HUGE_VAL);
  for (std::size_t index = rank_; index < count; index += placement_.ranks) results[index] = work(index);
  everyone_.maximize(results.data(), static_cast<int>(count));
  return results;
}

void MpiLab::show(double done, const std::string& activity) {
  if (!speaks()) return;
  std::printf("%s %.3f %s\n", progress_tag.data(), done, activity.c_str());
  std::fflush(stdout);
}

}  // namespace tutti::tools
