// From one rank's tallies to its part of the profile.
#include <unistd.h>

#include <climits>
#include <fstream>

#include "base/cpus.hpp"
#include "check/observer/observer.hpp"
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

/// One thread calls this at a time.
const profile::Site& site_at(Word address) {
  static auto& known = *new std::unordered_map<Word, profile::Site>;
  const auto [site, is_new] = known.try_emplace(address);
  if (const Module module = is_new ? module_at(address) : Module(); module.start != module.end)
    site->second = {module.path.data(), module.offset_of_call(address)};
  return site->second;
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
  entry.site = site_at(key.site);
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

/// Adds the call that the thread is in.
void add_open_call(const ThreadProfile& thread, profile::Ticks start, profile::Ticks now, double seconds_per_tick,
                   std::vector<profile::Entry>& entries, profile::Activity& activity) {
  const profile::Ticks entry = thread.open_entry;
  if (entry == 0 || entry >= now) return;
  const profile::Key key(thread.open_site, static_cast<std::uint8_t>(thread.open_function.load()), 0, 0, 0);
  entries.push_back(entry_of({.key = key, .calls = 1, .time = now - entry}, seconds_per_tick));
  entries.back().algorithm = "unfinished";
  activity.add(entry - start, now - start);
}

void enter_activity(profile::Activity activity, profile::Ticks run_time, double seconds_per_tick, profile::Rank& rank) {
  activity.add(run_time, run_time);
  const profile::Ticks interval = activity.interval();
  rank.interval_seconds = static_cast<double>(interval) * seconds_per_tick;
  rank.mpi_percentages.clear();
  for (profile::Ticks from = 0; from < run_time; from += interval) {
    const profile::Ticks length = std::min(interval, run_time - from);
    rank.mpi_percentages.push_back(
        narrow<int>((100 * std::min(activity.times()[from / interval], length) + length / 2) / length));
  }
}

std::vector<profile::Flow> largest_flows(const std::map<int, profile::Flow>& by_rank) {
  std::vector<profile::Flow> flows;
  flows.reserve(by_rank.size());
  for (const auto& [rank, flow] : by_rank) flows.push_back(flow);
  std::ranges::stable_sort(flows, std::greater{}, &profile::Flow::bytes);
  flows.resize(std::min(flows.size(), profile::Rank::most_flows));
  return flows;
}

}  // namespace

profile::Profile describe_job() {
  profile::Profile own{.tutti_version = TUTTI_VERSION,
                       .mpi = mpi_name(library_version().c_str()),
                       .nodes = runtime->engine.node_map().rank() == 0,
                       .oversubscribed = runtime->engine.get().conditions().oversubscribed,
                       .tuned = !runtime->engine.get().tuning().teams.empty()};
  std::ifstream words("/proc/self/cmdline");
  for (std::string word; std::getline(words, word, '\0');) own.command.push_back(word);
  const Settings defaults;
  for (const Setting& setting : setting_table()) {
    if (setting.name != "profile" && setting.name != "trace" &&
        setting.print(runtime->settings) != setting.print(defaults))
      own.settings[setting.name] = setting.print(runtime->settings);
  }
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  own.ranks = {{.host = name.data(), .cpus = format_cpus(allowed_cpus())}};
  return own;
}

profile::Profile own_profile(Profiler& state, profile::Moment end, bool is_partial) {
  const double seconds_per_tick = profile::Timeline(state.start, end).nanoseconds_per_tick / 1e9;
  profile::Profile own = state.job;
  own.partial = is_partial;
  profile::Rank rank = own.ranks.front();
  rank.run_seconds = static_cast<double>(end.nanoseconds - state.start.nanoseconds) / 1e9;
  rank.threads = state.most_threads = std::max(state.most_threads.load(), count_programs_threads());
  rank.cpu_wait_seconds = std::max(cpu_wait_seconds() - state.cpu_wait_at_start, 0.0);

  profile::Profile calls{.nodes = 0};
  std::map<int, profile::Flow> sent;
  for (const ThreadProfile* thread : state.all_threads()) {
    std::vector<profile::Row> rows;
    {
      const std::scoped_lock lock(thread->tally.mutex);
      for (const auto& [key, row] : thread->tally.rows())
        rows.push_back(is_partial ? profile::Row{key, row.calls, row.bytes, row.time, row.compared, row.waiting} : row);
      for (const auto& [peer, flow] : thread->sent)
        sent[peer] = {peer, sent[peer].messages + flow.messages, sent[peer].bytes + flow.bytes};
    }
    const std::size_t first = calls.entries.size();
    for (const profile::Row& row : rows) calls.entries.push_back(entry_of(row, seconds_per_tick));
    profile::Activity activity = thread->activity;
    if (is_partial) add_open_call(*thread, state.start.count, end.count, seconds_per_tick, calls.entries, activity);
    double seconds = 0;
    for (const profile::Entry& entry : std::span(calls.entries).subspan(first)) seconds += entry.seconds;
    if (seconds >= rank.mpi_seconds) enter_activity(activity, end.count - state.start.count, seconds_per_tick, rank);
    rank.mpi_seconds = std::clamp(seconds, rank.mpi_seconds, rank.run_seconds);
    rank.compared_calls += thread->tally.compared_calls;
    rank.late_calls += thread->tally.late_calls;
  }
  rank.sent = largest_flows(sent);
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
  return own;
}

profile::Trace own_trace(const Profiler& state, profile::Moment end, int rank) {
  const profile::Timeline timeline(state.start, end);
  profile::Trace trace;
  std::unordered_map<Word, std::pair<std::size_t, std::uint64_t>> sites;
  for (int thread = 0; thread < std::ssize(state.threads); ++thread) {
    for (const auto& [key, entry, time, bytes] : state.threads[thread].trace.calls()) {
      if (!sites.contains(key.site)) {
        const Module module = module_at(key.site);
        sites[key.site] = {trace.add_module(module), module.offset_of_call(key.site)};
      }
      const std::int64_t from = timeline.nanoseconds_at(entry);
      trace.calls.push_back({rank, thread, key.function(), sites[key.site].first, sites[key.site].second,
                             from - state.clock_offset, timeline.nanoseconds_at(entry + time) - from, bytes});
    }
  }
  return trace;
}

}  // namespace tutti::mpi
