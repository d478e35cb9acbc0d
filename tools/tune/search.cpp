#include "tune/search.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <map>

#include "base/text.hpp"
#include "coll/select/forecast.hpp"
#include "coll/select/hier_algorithms.hpp"

namespace tutti::tools {
namespace {

/// A method replaces the default only if it wins by more than the noise.
constexpr double least_gain = 1.03;
/// Between nodes the noise is larger, and a method that does not beat the host by this much may lose to it in a job.
constexpr double least_gain_on_host = 1.1;
/// The model cannot rank algorithms whose forecasts differ by less than this.
constexpr double model_slack = 1.1;
constexpr std::size_t most_challengers = 2;
/// The host is raced at a size if it came this close at a neighbouring one, and has the sizes between measured if it
/// came that close.
constexpr double host_in_sight = 1.6;
constexpr double host_at_heels = 1.25;
/// The first pass takes every so many sizes.
constexpr std::size_t coarse_stride = 4;

bool is_unmodelled(const Method& method) { return method.is_host() || method.algorithm == delegated_algorithm.name; }

/// One race, whose first method is the default.
struct Race {
  std::vector<Method> methods;
  std::vector<double> seconds;
  bool spans_nodes = false;

  std::optional<double> seconds_of(const Method& method) const {
    const auto found = std::ranges::find(methods, method);
    return found != methods.end() ? std::optional(seconds[found - methods.begin()]) : std::nullopt;
  }

  const Method& winner() const {
    const std::size_t best = std::ranges::min_element(seconds) - seconds.begin();
    const std::size_t host = std::ranges::find_if(methods, &Method::is_host) - methods.begin();
    if (spans_nodes && host < methods.size() && seconds[host] < least_gain_on_host * seconds[best])
      return methods[host];
    return methods[seconds[best] * least_gain < seconds[0] ? best : 0];
  }
  double gain() const { return seconds[0] / *seconds_of(winner()); }
  bool has_within(const Method& method, double factor) const {
    return seconds_of(method).value_or(HUGE_VAL) < factor * *seconds_of(winner());
  }
};

/// One size of a collective.
struct Station {
  CallShape call;
  std::vector<Method> methods;    ///< all candidates
  std::vector<double> forecasts;  ///< infinite for those that the model cannot judge
  std::optional<Race> race;
  bool holds_races = false;  ///< the default does, which costs time and can go wrong
  bool is_visited = false;

  /// The few that the model takes for the best, with at most one for each algorithm.
  std::vector<Method> challengers() const {
    std::multimap<double, const Method*> ranking;
    for (std::size_t i = 1; i < methods.size(); ++i) ranking.emplace(forecasts[i], &methods[i]);
    const double bar = std::min(model_slack * std::ranges::min(forecasts), least_gain * forecasts[0]);
    std::vector<Method> chosen;
    for (const auto& [seconds, method] : ranking) {
      if (seconds > bar || std::isinf(seconds) || chosen.size() == most_challengers) break;
      // With the default's forecast it is the default by another name.
      if ((seconds != forecasts[0] || holds_races) &&
          std::ranges::count(chosen, method->algorithm, &Method::algorithm) == 0)
        chosen.push_back(*method);
    }
    return chosen;
  }

  double forecast_of(const Method& method) const {
    const auto found = std::ranges::find(methods, method);
    return found != methods.end() ? forecasts[found - methods.begin()] : HUGE_VAL;
  }
};

/// The sizes of one collective, or just one of them.
using Line = std::vector<Station>;

class Search {
 public:
  Search(Lab& lab, const Model& model, double deadline_seconds)
      : lab_(lab), model_(model), deadline_seconds_(deadline_seconds), start_seconds_(lab.seconds()) {}

  /// No call on the line may take more than its share of the time.
  void add_line(Collective collective, const std::vector<std::size_t>& sizes, std::size_t lines) {
    const double affordable = (deadline_seconds_ - start_seconds_) / static_cast<double>(lines) / 8;
    Line& line = lines_.emplace_back();
    for (const std::size_t bytes : sizes) {
      Station station{{collective, bytes}, candidates(lab_.placement(), lab_.settings(), {collective, bytes})};
      station.holds_races = lab_.placement().nodes == 1 &&
                            default_algorithms(lab_.placement().situation, lab_.settings(), station.call).size() > 1;
      station.forecasts = lab_.share_out(station.methods.size(), [&](std::size_t i) {
        return forecast(model_, lab_.placement(), lab_.settings(), station.call, station.methods[i]).value_or(HUGE_VAL);
      });
      if (!line.empty() && cost_of(station) > std::max(affordable, lab_.race_seconds(0))) break;
      line.push_back(std::move(station));
    }
    findings_.skipped += sizes.size() - line.size();
  }

  void run() {
    for (std::size_t stride = coarse_stride, pass = 0; stride > 0; stride /= 2, ++pass) {
      for (std::size_t index = 0; index < lines_.size(); ++index) {
        const double done = (pass + static_cast<double>(index) / static_cast<double>(lines_.size())) / 3;
        Line& line = lines_[index];
        for (std::size_t at = 0; at < line.size(); ++at) {
          if (line[at].is_visited || (at % stride != 0 && at + 1 != line.size())) continue;
          if (pass == 0 || is_in_doubt(line, at)) visit(line, at, pass == 0, done);
        }
      }
    }
  }

  const std::vector<Line>& lines() const { return lines_; }
  Findings& findings() { return findings_; }

 private:
  double cost_of(const Station& station) const {
    return lab_.race_seconds(std::isinf(station.forecasts[0]) ? 0 : station.forecasts[0]);
  }

  /// The nearest races below and above.
  static std::vector<const Race*> neighbours(const Line& line, std::size_t at) {
    std::vector<const Race*> races;
    for (const std::size_t step : {SIZE_MAX, std::size_t{1}}) {
      std::size_t other = at + step;
      while (other < line.size() && !line[other].race) other += step;
      if (other < line.size()) races.push_back(&*line[other].race);
    }
    return races;
  }

  static bool is_in_doubt(const Line& line, std::size_t at) {
    const std::vector<const Race*> races = neighbours(line, at);
    if (races.size() < 2 || races[0]->winner() != races[1]->winner()) return true;
    for (const Race* race : races) {
      if (race->has_within({"host"}, host_at_heels)) return true;
    }
    return line[at].forecast_of(races[0]->winner()) > model_slack * std::ranges::min(line[at].forecasts);
  }

  void visit(Line& line, std::size_t at, bool is_coarse, double done) {
    Station& station = line[at];
    station.is_visited = true;
    const std::vector<const Race*> races = neighbours(line, at);
    std::vector<Method> methods(1);
    const auto enter = [&](const Method& method) {
      if (std::ranges::count(methods, method) == 0 && std::ranges::count(station.methods, method) > 0)
        methods.push_back(method);
    };
    for (const Method& method : station.methods) {
      const auto was_in_sight = [&](const Race* race) { return race->has_within(method, host_in_sight); };
      if (is_unmodelled(method) && (is_coarse || races.size() < 2 || std::ranges::any_of(races, was_in_sight)))
        enter(method);
    }
    for (const Method& method : station.challengers()) enter(method);
    for (const Race* race : races) {
      if (!is_coarse) enter(race->winner());
    }
    if (methods.size() == 1) {
      station.race = {methods, {1}};
      return;
    }
    const double seconds = lab_.seconds();
    if (seconds + 1.5 * cost_of(station) * static_cast<double>(methods.size()) > deadline_seconds_) {
      ++findings_.skipped;
      return;
    }
    lab_.show(std::max(done, (seconds - start_seconds_) / (deadline_seconds_ - start_seconds_)),
              describe(station.call));
    station.race = {methods, lab_.race(station.call, methods), lab_.placement().nodes > 1};
  }

  Lab& lab_;
  const Model& model_;
  double deadline_seconds_;
  double start_seconds_;
  std::vector<Line> lines_;
  Findings findings_;
};

/// Where the winner of `upper` takes over from that of `lower`, with two significant bits.
std::size_t crossing(const Station& lower, const Station& upper) {
  // Links queue, so a method that wins at one size may lose by much at a little less.
  if (lower.race->spans_nodes && lower.race->winner().is_host()) return std::bit_floor(upper.call.block_bytes);
  const auto lead = [](const Station& own, const Station& other) {
    const std::optional<double> beaten = own.race->seconds_of(other.race->winner());
    return beaten ? std::max(std::log(*beaten / *own.race->seconds_of(own.race->winner())), 0.01) : -1;
  };
  const double below = lead(lower, upper);
  const double above = lead(upper, lower);
  const double share = below > 0 && above > 0 ? std::clamp(below / (below + above), 0.3, 1.0) : 0.5;
  const auto low = static_cast<double>(lower.call.block_bytes);
  const auto bytes = static_cast<std::size_t>(low * std::pow(static_cast<double>(upper.call.block_bytes) / low, share));
  return round_up(bytes, std::bit_floor(bytes) / 2);
}

std::string remark_on(const Station& station) {
  if (station.race->winner().is_default()) return "";
  char gain[32];
  std::snprintf(gain, sizeof gain, "%.2fx as fast as auto", station.race->gain());
  return gain + (station.call.block_bytes > 0 ? " at " + format_bytes(station.call.block_bytes) : "");
}

/// The ranks of a `v` collective share no size, so the host gets it only if it wins on the whole.
TunedRule rule_for_any_size(const std::vector<const Station*>& raced) {
  TunedRule rule{raced.front()->call.collective};
  if (rule.collective == Collective::barrier) {
    rule.method = raced.front()->race->winner();
    rule.remark = remark_on(*raced.front());
    return rule;
  }
  double lead = 0;
  for (const Station* station : raced) {
    const Race& race = *station->race;
    lead += std::log(race.seconds[0] / race.seconds_of({"host"}).value_or(race.seconds[0]) / least_gain);
  }
  if (lead > 0) rule.method.algorithm = "host";
  return rule;
}

void add_rules(std::vector<TunedRule>& rules, const Line& line, bool is_sweep) {
  std::vector<const Station*> raced;
  for (const Station& station : line) {
    if (station.race) raced.push_back(&station);
  }
  if (raced.empty()) return;
  const CallShape& first = raced.front()->call;
  if (!has_equal_blocks(first.collective)) return rules.push_back(rule_for_any_size(raced));
  std::size_t from = is_sweep && raced.front() == line.data() ? 0 : std::bit_floor(first.block_bytes);
  for (std::size_t i = 0; i < raced.size(); ++i) {
    const Station& station = *raced[i];
    const std::size_t below =
        i + 1 < raced.size() ? crossing(station, *raced[i + 1]) : 2 * std::bit_floor(station.call.block_bytes);
    if (i > 0 && rules.back().method == station.race->winner()) {
      rules.back().below_bytes = below;
    } else {
      rules.push_back({first.collective, from, below, station.race->winner(), remark_on(station)});
    }
    from = below;
  }
}

}  // namespace

std::vector<std::size_t> tuning_sizes(const Placement& placement, Collective collective) {
  if (collective == Collective::barrier) return {0};
  const std::size_t most_bytes = std::min(8 * mib, 256 * mib / placement.ranks / placement.situation.ranks);
  std::vector<std::size_t> sizes;
  for (std::size_t bytes = 8; bytes <= most_bytes; bytes *= has_equal_blocks(collective) ? 4 : 8 * kib)
    sizes.push_back(bytes);
  return sizes;
}

Findings search(Lab& lab, const Model& model, std::span<const CallShape> wanted, double deadline_seconds) {
  Search search(lab, model, deadline_seconds);
  for (const auto& [collective, bytes] : wanted)
    search.add_line(collective, bytes > 0 ? std::vector{bytes} : tuning_sizes(lab.placement(), collective),
                    wanted.size());
  search.run();

  Findings& findings = search.findings();
  double sum = 0;
  double races = 0;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    add_rules(findings.rules, search.lines()[i], wanted[i].block_bytes == 0);
    for (const Station& station : search.lines()[i]) {
      if (!station.race || (!has_equal_blocks(station.call.collective) && station.call.block_bytes > 0)) continue;
      sum += std::log(station.race->gain());
      ++races;
    }
  }
  findings.gain = std::exp(sum / std::max(races, 1.0));
  sort_rules(findings.rules);
  return findings;
}

}  // namespace tutti::tools
