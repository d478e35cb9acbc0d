// `tutti tune`: measures this system, and writes a tuning file.
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <chrono>

#include "base/text.hpp"
#include "bench/protocol.hpp"
#include "coll/select/tuned.hpp"
#include "commands.hpp"
#include "drivers.hpp"
#include "failure.hpp"
#include "model/site_settings.hpp"
#include "model/tuning_file.hpp"
#include "outputs.hpp"
#include "profile/file.hpp"
#include "profile/wording.hpp"
#include "progress.hpp"

namespace tutti::tools {
namespace {

namespace fs = std::filesystem;

/// Calls that take less of a profile's time in collectives are not worth a measurement.
constexpr double least_share = 0.002;
constexpr std::size_t most_total_bytes = 256 * mib;

/// What to tune.
struct Agenda {
  int ranks = 0;
  std::vector<CallShape> calls;  ///< a size of 0 stands for all
};

Agenda agenda_from(const profile::Profile& profile, int wanted_ranks) {
  std::map<int, double> by_ranks;
  double all_seconds = 0;
  for (const profile::Entry& entry : profile.entries) {
    if (!entry.blocking_collective()) continue;
    by_ranks[entry.communicator_ranks] += entry.seconds;
    all_seconds += entry.seconds;
  }
  if (by_ranks.empty())
    throw_usage("the profile shows no blocking collective among several ranks; tune without --profile");
  const int busiest = std::ranges::max_element(by_ranks, {}, &decltype(by_ranks)::value_type::second)->first;
  Agenda agenda{wanted_ranks != 0 ? wanted_ranks : busiest};
  const int shown = by_ranks.contains(agenda.ranks) ? agenda.ranks : busiest;
  for (const auto& [ranks, seconds] : by_ranks) {
    if (ranks != shown && seconds > 0.1 * all_seconds)
      fmt::print(stderr, "tutti: {} of the time in collectives is on {} ranks; tune that too, with -n {}\n",
                 profile::percent(seconds / all_seconds), ranks, ranks);
  }

  struct Sum {
    double seconds = 0;
    double bytes = 0;
    double calls = 0;
  };
  std::map<std::pair<Collective, std::uint64_t>, Sum> by_size;
  for (const profile::Entry& entry : profile.entries) {
    const std::optional<Collective> collective = entry.blocking_collective();
    if (!collective || entry.communicator_ranks != shown) continue;
    if (has_equal_blocks(*collective) && entry.min_bytes == 0) continue;
    Sum& sum = by_size[{*collective, has_equal_blocks(*collective) ? entry.min_bytes : 0}];
    sum = {sum.seconds + entry.seconds, sum.bytes + entry.bytes, sum.calls + static_cast<double>(entry.calls)};
  }
  for (const auto& [call, sum] : by_size) {
    const double most_bytes = static_cast<double>(most_total_bytes) / agenda.ranks;
    const auto mean_bytes = static_cast<std::size_t>(std::min(sum.bytes / std::max(sum.calls, 1.0), most_bytes));
    const CallShape mean{call.first, call.first == Collective::barrier
                                         ? 0
                                         : std::max(round_down(mean_bytes, element_bytes), element_bytes)};
    const auto is_alike = [&](const CallShape& other) {
      return other.collective == mean.collective &&
             std::bit_width(other.block_bytes) == std::bit_width(mean.block_bytes);
    };
    if (sum.seconds >= least_share * by_ranks[shown] && std::ranges::none_of(agenda.calls, is_alike))
      agenda.calls.push_back(mean);
  }
  return agenda;
}

Agenda agenda_for(const TuneOptions& options, const Settings& settings) {
  Agenda agenda{options.ranks != 0 ? options.ranks : usual_ranks()};
  const std::vector<Collective> collectives = parse_collectives(options.ops);
  if (options.profile.empty()) {
    for (const Collective collective : collectives) agenda.calls.push_back({collective});
  } else {
    agenda = agenda_from(as_usage([&] { return profile::read_profile(options.profile); }), options.ranks);
  }
  std::erase_if(agenda.calls, [&](const CallShape& call) {
    return settings.algorithm_for(call.collective) != "auto" || std::ranges::count(collectives, call.collective) == 0;
  });
  if (agenda.calls.empty())
    throw_usage("no collective is left to tune; check --ops, and the settings that fix an algorithm");
  if (agenda.ranks < 2 || agenda.ranks > most_bench_ranks)
    throw_usage(fmt::format("-n cannot be {} in a tune; use 2 to {}", agenda.ranks, most_bench_ranks));
  return agenda;
}

std::string output_path(const TuneOptions& options, const std::string& machine) {
  if (!options.output.empty()) return options.output;
  std::string path = options.is_for_site ? site_tuning_path(machine).string() : usual_tuning_path();
  if (path.empty()) throw_usage("there is no configuration folder, since HOME is not set; give --output FILE");
  std::error_code ignored;  // the file's own check names the cause
  fs::create_directories(fs::path(path).parent_path(), ignored);
  return path;
}

/// Without those that would decide a trial in place of the tuner.
std::map<std::string, std::string> settings_for_trials(const Choices& choices) {
  std::map<std::string, std::string> given = choices.given;
  for (const Setting& setting : setting_table()) {
    const std::string& name = setting.name;
    const bool decides = find_collective(name) || name == "schedule" || name == "chunk" || name == "segment";
    if (decides && setting.print(choices.settings) != setting.fallback) given[name] = setting.fallback;
  }
  given["race"] = "off";
  return given;
}

/// `machine` is that of the job's nodes, or empty while it is unknown.
Tuning own_earlier_tuning(const OutputFile& file, const std::string& machine) {
  Tuning earlier = earlier_tuning(file);
  if (!earlier.machine.empty() && !machine.empty() && earlier.machine != machine)
    throw_usage(file.path().string() + " is for another machine (" + earlier.machine +
                "); remove it, or give another --output");
  return earlier;
}

/// Collects the driver's output.
struct Answer {
  std::string file;
  std::string failure;
  bool is_complete = false;
  std::size_t measurements = 0;
  std::size_t skipped = 0;
  double gain = 1;
  double busy_share = 0;  ///< of its time that a rank has waited for a CPU

  void read(const std::string& line, Progress& progress) {
    std::string rest;
    double done = 0;
    if (auto fields = fields_after(progress_tag, line); fields && std::getline(*fields >> done >> std::ws, rest)) {
      const bool is_model = rest.starts_with("the ");
      progress.show(done, is_model ? rest : rest.substr(0, rest.find(' ')), rest);
    } else if ((fields = fields_after(file_tag, line))) {
      file += fields->str() + '\n';
    } else if ((fields = fields_after(done_tag, line))) {
      is_complete = static_cast<bool>(*fields >> measurements >> skipped >> gain >> busy_share);
    } else if ((fields = fields_after(failed_tag, line))) {
      std::getline(*fields >> std::ws, failure);
    } else {
      progress.pass_on(line);
    }
  }
};

void print_outcome(const TunedTeam& team, const Answer& answer, double seconds) {
  const int nodes = team.shape.nodes;
  fmt::print("Tuned {} ranks on {} under {}: {} measurements in {}\n", team.shape.ranks,
             nodes > 1 ? fmt::format("{} nodes", nodes) : "one node", team.mpi, answer.measurements,
             format_seconds(seconds));
  for (const TunedRule& rule : team.rules) {
    if (rule.method.is_default()) continue;
    const std::string sizes = print_size(rule.from_bytes) + " to " + print_size(rule.below_bytes);
    fmt::print("  {:<22}{:<14}{:<28}{}\n", name_of(rule.collective), sizes, print_method(rule.method, nodes > 1),
               rule.remark);
  }
  if (!team.rules.empty())
    fmt::print("The calls that were measured run {:.2f}x as fast as by default (geometric mean)\n", answer.gain);
  if (answer.skipped > 0)
    fmt::print("{} calls did not fit the time, and follow the model; --seconds gives more\n", answer.skipped);
  if (answer.busy_share >= 0.2)
    fmt::print("The machine was busy: a rank had no CPU for {} of the time. Tune again when it is idle\n",
               profile::percent(answer.busy_share));
}

}  // namespace

void tune(TuneOptions options) {
  // The old file must not steer the measurements, and may be the broken one that is to be replaced.
  options.shared.assignments.insert(options.shared.assignments.end(),
                                    {"tuning=none", "profile=none", "trace=none", "check=off"});
  const Choices choices = read_timed_choices(options.shared);
  const Agenda agenda = agenda_for(options, choices.settings);
  const InstalledMpi mpi = choose_mpi(options.mpi, options.launching);
  // All users have to read a site's file.
  if (options.is_for_site) umask(umask(0) & ~(S_IRGRP | S_IXGRP | S_IROTH | S_IXOTH));
  // A site's file is named after the nodes of the job, which this one may not be like.
  std::optional<OutputFile> file(output_path(options, machine_name()));
  own_earlier_tuning(*file, may_span_nodes(options.launching) ? "" : machine_name());

  const auto start = std::chrono::steady_clock::now();
  const Invocation launch = launch_command(
      {.parts = {{driver_command("tune", mpi, {options.seconds}, {agenda.calls.begin(), agenda.calls.end()}),
                  agenda.ranks}},
       .launching = options.launching,
       .settings = settings_for_trials(choices),
       .mpi = mpi});
  Answer answer;
  Progress progress;
  const int status = read_job_lines(launch, [&](const std::string& line) { answer.read(line, progress); });
  progress.end();
  if (!answer.failure.empty()) throw Error(answer.failure);
  if (!answer.is_complete)
    throw Error(
        fmt::format("the job ended with status {} before the tuning was complete; see its messages above", status));

  const Tuning measured = parse_tuning(answer.file, [](const TeamShape&, const TunedRule&) {});
  if (options.is_for_site) file.emplace(output_path(options, measured.machine));
  // Another tune may have written the file meanwhile.
  Tuning tuning = own_earlier_tuning(*file, measured.machine);
  tuning.update(measured);
  file->write(print_tuning(tuning));
  print_outcome(measured.teams.front(), answer,
                std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  const bool is_usual = options.is_for_site ||
                        (!usual_tuning_path().empty() && file->path() == fs::weakly_canonical(usual_tuning_path()));
  fmt::print("Saved in {}{}\n", file->path().string(),
             is_usual ? ", which every run finds by itself" : "; pass it to --tuning");
}

}  // namespace tutti::tools
