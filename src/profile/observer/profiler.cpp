#include "profile/observer/profiler.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"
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

/// A job that the program spawns inherits the setting, and must not replace its parent's file.
std::string own_path(const std::string& path) {
  CommHandle parent = abi.null_comm;
  native.Comm_get_parent(&parent);
  return parent == abi.null_comm ? path : path + '.' + std::to_string(getpid());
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

void write_profile(const OutputFile& file, profile::Profile& whole) try {
  whole.complete();
  for (const std::string& line : profile::summary_of(whole)) say(line);
  file.write(profile::to_json(whole));
  say("the profile is in " + file.path().string() + "; `tutti report` turns it into a page with advice");
} catch (const Error& error) {
  say(error.what());
}

}  // namespace

Profiler::Profiler(std::optional<Segment> shared, CommHandle own_world, const NodeGroup& own_node,
                   std::int64_t clock_offset, bool has_threads)
    : memory(std::move(shared)),
      job_ranks(runtime->engine.node_map().job_ranks()),
      world(own_world),
      node(own_node),
      comms(runtime->communicators, world, node, clock_offset, has_threads) {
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

void start_profiling(NativeBootstrap& world) {
  std::optional<OutputFile> file;
  try {
    if (world.rank() == 0) file = profile::reserve_file(own_path(runtime->settings.profile));
  } catch (const Error& error) {
    say(std::string(error.what()) + "; nothing is profiled");
  }
  std::array<std::int64_t, 2> on_any_rank = {file.has_value(), has_threads_in_mpi()};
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
  profiler->file = std::move(file);
}

void stop_profiling() {
  if (profiler == nullptr) return;
  const profile::Moment end = profile::Moment::now(0);
  ThreadProfile& thread = own_thread_profile();
  Profiler& state = *std::exchange(profiler, nullptr);
  state.comms.close(thread.tally);
  profile::Profile whole = own_profile(state, end);
  const auto encode = [&](int) {
    const std::string json = profile::to_json(whole);
    const auto bytes = std::as_bytes(std::span(json));
    return std::vector(bytes.begin(), bytes.end());
  };
  merge_up(state.world, encode, [&](int, std::span<const std::byte> json) {
    whole.absorb(profile::parse_profile({reinterpret_cast<const char*>(json.data()), json.size()}));
  });
  whole.races = race_outcomes_of_job();
  if (state.file) write_profile(*state.file, whole);
  // Its copy of the world is not freed: a missed comparison leaves a message there, for which MPICH 5 would abort.
}

}  // namespace tutti::mpi
