#include "mpi/face/profile/profiler.hpp"

#include <unistd.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "mpi/face/host_bootstrap.hpp"
#include "mpi/face/observed/node_memory.hpp"
#include "mpi/face/profile/merging.hpp"
#include "mpi/face/runtime.hpp"
#include "profile/file.hpp"
#include "profile/wording.hpp"

namespace tutti::mpi {
namespace {

constexpr double least_absence_nanoseconds = 2'000;
/// The search costs a cache miss or two for each partner, which is little beside a call this long.
constexpr double least_wait_nanoseconds = 10'000;

/// What stands before the absences in a node's memory.
struct alignas(profile::Absences) NodeClock {
  std::atomic<std::int64_t> offset;
};

/// A job that the program spawns inherits the setting, and must not replace its parent's file.
std::string own_path(const std::string& path) {
  MPI_Comm parent = host.null_comm;
  host.Comm_get_parent(&parent);
  return parent == host.null_comm ? path : path + '.' + std::to_string(getpid());
}

/// Common time starts about now, and the ranks of a node get the same offset.
std::int64_t start_common_clock(HostBootstrap& world, const std::optional<Segment>& memory) {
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

Profiler::Profiler(std::optional<Segment> shared, MPI_Comm own_world, MPI_Group own_node, std::int64_t clock_offset,
                   bool has_threads)
    : memory(std::move(shared)),
      job_ranks(runtime->engine.node_map().job_ranks()),
      world(own_world),
      node(own_node),
      watches(runtime->communicators, world, node, runtime->engine.node_map().rank(), clock_offset, has_threads) {
  if (memory) absences = {reinterpret_cast<profile::Absences*>(memory->data() + sizeof(NodeClock)), job_ranks.size()};
  start = profile::Moment::now(0);
  const double nanoseconds_per_tick = profile::nanoseconds_per_tick();
  least_absence = static_cast<profile::Ticks>(least_absence_nanoseconds / nanoseconds_per_tick);
  least_wait = static_cast<profile::Ticks>(least_wait_nanoseconds / nanoseconds_per_tick);
}

Desk& Profiler::take_desk() {
  const std::scoped_lock lock(mutex);
  const auto vacant = std::ranges::find(desks, false, &Desk::is_taken);
  Desk& desk = vacant != desks.end() ? *vacant : desks.emplace_back();
  desk.is_taken = true;
  desk.frame = {};
  desk.partners.resize(absences.size());
  if (&desk == &desks.front() && memory) desk.absences = &absences[runtime->engine.node_map().rank()];
  desk.last_exit = std::max(desk.last_exit, start.count);
  return desk;
}

void Profiler::leave(Desk& desk) {
  const std::scoped_lock lock(mutex);
  desk.is_taken = false;
}

void start_profiling(HostBootstrap& world) {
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
      world, [](int ranks) { return (ranks + 1) * sizeof(profile::Absences); },
      "the profile will not say for whom messages wait");
  const MPI_Comm own_world = private_copy(MPI_COMM_WORLD);
  const std::int64_t clock_offset = start_common_clock(world, memory);
  profiler =
      new Profiler(std::move(memory), own_world, runtime->communicators.node_group(), clock_offset, has_threads != 0);
  profiler->file = std::move(file);
}

void stop_profiling() {
  if (profiler == nullptr) return;
  const profile::Moment end = profile::Moment::now(0);
  Desk& desk = own_desk();
  Profiler& state = *std::exchange(profiler, nullptr);
  state.watches.close(desk.tally);
  profile::Profile whole = own_profile(state, end);
  const auto encode = [&](int) {
    const std::string json = profile::to_json(whole);
    const auto bytes = std::as_bytes(std::span(json));
    return std::vector(bytes.begin(), bytes.end());
  };
  merge_up(state.world, encode, [&](int, std::span<const std::byte> json) {
    whole.absorb(profile::parse_profile({reinterpret_cast<const char*>(json.data()), json.size()}));
  });
  if (state.file) write_profile(*state.file, whole);
  // Its copy of the world is not freed: a missed comparison leaves a message there, for which MPICH 5 would abort.
}

}  // namespace tutti::mpi
