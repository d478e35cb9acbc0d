// From one rank's tallies to its part of the profile.
#include <unistd.h>

#include <climits>
#include <fstream>

#include "base/locator.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "mpi/runtime/runtime.hpp"
#include "profile/observer/profiler.hpp"

namespace tutti::mpi {
namespace {

std::pair<std::string_view, std::string_view> algorithm_and_reason(Path path) {
  using enum Path::Kind;
  switch (path.kind) {
    case unknown:
      break;
    case on_node:
      return {algorithm_table()[path.index].algorithm->name, ""};
    case between_nodes:
      return {hier_algorithm_names()[path.index], ""};
    case refused:
      return {"host", refusal_texts[path.index]};
    case nonblocking:
      return {"nonblocking", ""};
    case over_ipc:
      return {"ipc", ""};
    case compressed:
      return {"compressed", ""};
    case eager:
      return {"eager", ""};
    case as_messages:
      return {"messages", ""};
    case rendezvous:
      return {"rendezvous", ""};
    case as_sent:
      return {"as sent", ""};
    case without_p2p:
      return {"host", "p2p is off"};
    case beyond_node:
      return {"host", "to another node, or on a communicator whose messages are the MPI's"};
  }
  return {};
}

profile::Entry entry_of(const profile::Row& row, double seconds_per_tick) {
  const profile::Key& key = row.key;
  profile::Entry entry{.communicator_ranks = key.ranks(),
                       .min_bytes = key.min_bytes(),
                       .max_bytes = key.min_bytes() > 0 ? 2 * key.min_bytes() - 1 : 0,
                       .calls = row.calls,
                       .bytes = static_cast<double>(row.bytes),
                       .seconds = static_cast<double>(row.time) * seconds_per_tick,
                       .compared_seconds = static_cast<double>(row.compared) * seconds_per_tick};
  const Signature& signature = signatures[key.function()];
  entry.function = signature.name;
  entry.kind = kind_in_profile(signature);
  const Path path = Path::from_number(key.path());
  std::tie(entry.algorithm, entry.reason) = algorithm_and_reason(path);
  entry.between_nodes = path.kind == Path::Kind::between_nodes;
  if (const Module module = module_at(key.site); module.start != module.end) {
    entry.site.module = module.path.data();
    entry.site.offset = module.offset_of_call(key.site);
  }
  entry.waiting_seconds = static_cast<double>(row.waiting) * seconds_per_tick;
  for (const auto& [rank, time] : row.blamed)
    entry.late_ranks.push_back({rank, static_cast<double>(time) * seconds_per_tick});
  return entry;
}

/// The calls that were compared stand for the others.
void scale_waiting(profile::Entry& entry) {
  const double scale = entry.compared_seconds > 0 ? entry.seconds / entry.compared_seconds : 0;
  entry.waiting_seconds = std::min(entry.waiting_seconds * scale, entry.seconds);
  entry.compared_seconds = std::min(entry.compared_seconds, entry.seconds);
  for (profile::Lateness& late : entry.late_ranks) late.seconds *= scale;
}

void describe_job(profile::Profile& own) {
  own.tutti_version = TUTTI_VERSION;
  own.mpi = mpi_name(library_version().c_str());
  own.tuned = !runtime->engine.get().tuning().teams.empty();
  std::ifstream words("/proc/self/cmdline");
  for (std::string word; std::getline(words, word, '\0');) own.command.push_back(word);
  const Settings defaults;
  for (const Setting& setting : setting_table()) {
    if (setting.name != "profile" && setting.print(runtime->settings) != setting.print(defaults))
      own.settings[setting.name] = setting.print(runtime->settings);
  }
}

}  // namespace

profile::Profile own_profile(const Profiler& state, profile::Moment end) {
  const double seconds_per_tick = profile::Timeline(state.start, end).nanoseconds_per_tick / 1e9;
  profile::Rank rank{.run_seconds = static_cast<double>(end.nanoseconds - state.start.nanoseconds) / 1e9};
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  rank.host = name.data();

  profile::Profile calls{.nodes = 0};
  for (const ThreadProfile& thread : state.threads) {
    double seconds = 0;
    for (const auto& [key, row] : thread.tally.rows())
      seconds += calls.entries.emplace_back(entry_of(row, seconds_per_tick)).seconds;
    rank.mpi_seconds = std::clamp(seconds, rank.mpi_seconds, rank.run_seconds);
    rank.compared_calls += thread.tally.compared_calls;
    rank.late_calls += thread.tally.late_calls;
  }
  profile::Profile own{.nodes = runtime->engine.node_map().rank() == 0,
                       .oversubscribed = runtime->engine.get().conditions().oversubscribed};
  // One thread may have compared another's calls.
  own.absorb(std::move(calls));
  double all_threads_seconds = 0;
  for (profile::Entry& entry : own.entries) {
    scale_waiting(entry);
    all_threads_seconds += entry.seconds;
    rank.waiting_seconds += entry.waiting_seconds;
  }
  if (all_threads_seconds > 0) rank.waiting_seconds *= rank.mpi_seconds / all_threads_seconds;
  own.ranks = {rank};
  if (state.file) describe_job(own);
  return own;
}

}  // namespace tutti::mpi
