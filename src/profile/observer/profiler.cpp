#include "profile/observer/profiler.hpp"

#include <unistd.h>

#include <climits>

#include "base/cpus.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/serialization.hpp"
#include "mpi/runtime/node_memory.hpp"
#include "mpi/runtime/race_results.hpp"
#include "native/bootstrap.hpp"
#include "native/merging.hpp"
#include "profile/file.hpp"
#include "profile/wording.hpp"

namespace tutti::mpi {
namespace {

constexpr double least_compute_interval_nanoseconds = 2'000;
/// The search costs a cache miss or two for each partner, which is little beside a call this long.
constexpr double least_wait_nanoseconds = 10'000;

/// What stands before the compute intervals in a node's memory.
struct alignas(profile::ComputeIntervals) NodeClock {
  std::atomic<std::int64_t> offset;
};

/// A job that the program spawns inherits the settings, and must not replace its parent's files.
std::string own_suffix() {
  CommHandle parent = abi.null_comm;
  native.Comm_get_parent(&parent);
  return parent == abi.null_comm ? "" : '.' + std::to_string(getpid());
}

void start_checkpoints(NativeBootstrap& world, Profiler& state) {
  std::array<char, PATH_MAX> path{};
  if (const std::optional<OutputFile>& file = state.files.profile; file && !file->is_stream()) {
    file->path().string().copy(path.data(), path.size() - 1);
    profile::PartialProfile::beside(path.data()).clear();
  }
  world.broadcast(std::span<char>(path));
  if (path[0] == '\0') return;
  state.checkpoints.emplace(profile::PartialProfile::beside(path.data()), world.rank(), world.size(),
                            [&state] { return own_profile(state, profile::Moment::now(0), true); });
}

/// Common time starts about now, and the ranks of a node get the same offset.
std::int64_t start_common_clock(NativeBootstrap& world, const std::optional<Segment>& memory) {
  const auto maximize = [&](std::span<std::int64_t> values) { world.maximize(values); };
  const std::int64_t offset = profile::agree_on_offset(maximize, world.rank() == 0, 0);
  NodeClock* shared = memory ? reinterpret_cast<NodeClock*>(memory->data()) : nullptr;
  if (shared != nullptr && runtime->engine.node_map().rank() == 0) shared->offset = offset;
  std::int64_t epoch = profile::steady_nanoseconds() - offset;
  maximize({&epoch, 1});
  return epoch + (shared != nullptr ? shared->offset.load() : offset);
}

/// False if the file could not be written.
bool write_profile(const OutputFile& file, profile::Profile& whole) try {
  whole.complete(Locator(plug_in_folder()));
  for (const std::string& line : profile::summary_of(whole)) say(line);
  file.write(profile::to_json(whole));
  say("the profile is in " + file.path().string() + "; `tutti report` turns it into a page with advice");
  return true;
} catch (const Error& error) {
  say(error.what());
  return false;
}

/// Collective over the world.
void write_trace(const Profiler& state, profile::Moment end, const profile::Profile& whole) try {
  profile::Trace trace = own_trace(state, end, NativeBootstrap(state.world).rank());
  const auto encode = [&](int) {
    std::vector<std::byte> bytes;
    append(bytes, trace.modules, trace.calls);
    return bytes;
  };
  merge_up(state.world, encode, [&](int, std::span<const std::byte> bytes) {
    profile::Trace later;
    take(bytes, later.modules, later.calls);
    trace.absorb(later);
  });
  if (!state.files.trace) return;
  std::vector<std::string> hosts(whole.ranks.size());
  std::ranges::transform(whole.ranks, hosts.begin(), &profile::Rank::host);
  state.files.trace->write(trace.to_json(function_names, hosts, Locator(plug_in_folder())));
  say("the trace is in " + state.files.trace->path().string() + "; Perfetto opens it");
} catch (const Error& error) {
  say(error.what());
}

}  // namespace

Profiler::Profiler(std::optional<Segment> shared, CommHandle own_world, const NodeGroup& own_node,
                   std::int64_t its_clock_offset, bool has_threads)
    : memory(std::move(shared)),
      job_ranks(runtime->engine.node_map().job_ranks()),
      world(own_world),
      node(own_node),
      comms(runtime->communicators, world, node, its_clock_offset, has_threads),
      job(describe_job()),
      size(NativeBootstrap(own_world).size()),
      clock_offset(its_clock_offset),
      cpu_wait_at_start(cpu_wait_seconds()) {
  if (memory)
    compute_intervals = {reinterpret_cast<profile::ComputeIntervals*>(memory->data() + sizeof(NodeClock)),
                         job_ranks.size()};
  start = profile::Moment::now(0);
  const double nanoseconds_per_tick = profile::nanoseconds_per_tick();
  least_compute_interval = static_cast<profile::Ticks>(least_compute_interval_nanoseconds / nanoseconds_per_tick);
  least_wait = static_cast<profile::Ticks>(least_wait_nanoseconds / nanoseconds_per_tick);
}

ThreadProfile& Profiler::take_thread_profile() {
  const std::scoped_lock lock(mutex);
  const auto vacant = std::ranges::find(threads, false, &ThreadProfile::is_taken);
  ThreadProfile& thread = vacant != threads.end() ? *vacant : threads.emplace_back();
  // The further threads of a rank get ever smaller shares of the trace.
  if (runtime->settings.trace != "none" && thread.tally.rows().empty())
    thread.trace.set_threads(size << std::min<int>(2 * (std::bit_width(threads.size()) - 1), 8));
  thread.is_taken = true;
  thread.current_call = nullptr;
  thread.partners.resize(compute_intervals.size());
  if (&thread == &threads.front() && memory)
    thread.compute_intervals = &compute_intervals[runtime->engine.node_map().rank()];
  thread.last_exit = std::max(thread.last_exit, start.count);
  return thread;
}

void Profiler::leave(ThreadProfile& thread) {
  const std::scoped_lock lock(mutex);
  thread.is_taken = false;
}

std::vector<const ThreadProfile*> Profiler::all_threads() {
  const std::scoped_lock lock(mutex);
  std::vector<const ThreadProfile*> all;
  for (const ThreadProfile& thread : threads) all.push_back(&thread);
  return all;
}

void start_profiling(NativeBootstrap& world) {
  profile::JobFiles files;
  try {
    if (world.rank() == 0)
      files = profile::JobFiles::reserve(runtime->settings.profile, runtime->settings.trace, own_suffix());
  } catch (const Error& error) {
    say(std::string(error.what()) + "; nothing is profiled");
  }
  std::array<std::int64_t, 2> on_any_rank = {files.profile || files.trace, has_threads_in_mpi()};
  world.maximize(on_any_rank);
  const auto [has_file, has_threads] = on_any_rank;
  if (has_file == 0) return;
  std::optional<Segment> memory = share_on_nodes(
      world, [](int ranks) { return (ranks + 1) * sizeof(profile::ComputeIntervals); },
      "the profile will not say for whom messages wait");
  const CommHandle own_world = private_copy(abi.comm_world);
  const std::int64_t clock_offset = start_common_clock(world, memory);
  profiler =
      new Profiler(std::move(memory), own_world, runtime->communicators.node_group(), clock_offset, has_threads != 0);
  profiler->files = std::move(files);
  start_checkpoints(world, *profiler);
}

void stop_profiling() {
  if (profiler == nullptr) return;
  const profile::Moment end = profile::Moment::now(0);
  ThreadProfile& thread = own_thread_profile();
  Profiler& state = *std::exchange(profiler, nullptr);
  if (state.checkpoints) state.checkpoints->stop();
  state.comms.close(thread.tally);
  profile::Profile whole = own_profile(state, end, false);
  const auto encode = [&](int) {
    const std::string json = profile::to_json(whole);
    const auto bytes = std::as_bytes(std::span(json));
    return std::vector(bytes.begin(), bytes.end());
  };
  merge_up(state.world, encode, [&](int, std::span<const std::byte> json) {
    whole.absorb(profile::parse_profile({reinterpret_cast<const char*>(json.data()), json.size()}));
  });
  whole.races = race_outcomes_of_job();
  std::int64_t is_written = state.files.profile && write_profile(*state.files.profile, whole);
  if (runtime->settings.trace != "none") write_trace(state, end, whole);
  if (state.checkpoints) NativeBootstrap(state.world).maximize({&is_written, 1});
  if (state.checkpoints && is_written != 0) state.checkpoints->discard();
  // Its copy of the world is not freed: a missed comparison leaves a message there, for which MPICH 5 would abort.
}

}  // namespace tutti::mpi
