#include "mpi/face/runtime.hpp"

#include <atomic>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "mpi/face/check/observer.hpp"
#include "mpi/face/fault_tolerance.hpp"
#include "mpi/face/gpu/devices.hpp"
#include "mpi/face/heap.hpp"
#include "mpi/face/host_bootstrap.hpp"
#include "mpi/face/job_settings.hpp"
#include "mpi/face/profile/hooks.hpp"
#include "mpi/launcher_variables.hpp"

namespace tutti::mpi {
namespace {

/// It stays reachable after MPI_Finalize, or a leak checker would report it.
Runtime* volatile kept_runtime = nullptr;
bool wants_summary = false;
std::atomic<bool> absence_is_explained = false;
std::atomic<bool> started = false;

/// A barrier of the MPI's own delivers what was queued before it, such as the acknowledgements of sends whose requests
/// were freed, and MPICH's MPI_Finalize can hang on those. The program's last barrier may have been Tutti's.
void drain_host() {
  static MPI_Request request{};
  if (host.Ibarrier(MPI_COMM_WORLD, &request) != MPI_SUCCESS) return;
  const auto poll = [] {
    int is_done = 0;
    if (host.Test(&request, &is_done, MPI_STATUS_IGNORE) != MPI_SUCCESS) request = host.null_request;
  };
  Waiter({.oversubscribed = true, .poll_mpi = poll}).until([] { return request == host.null_request; });
}

/// MPI_Finalize begins by deleting MPI_COMM_SELF's attributes, the oldest last, while all of MPI still works. So this
/// runs after the program's own callbacks, whichever binding finalizes.
int stop(MPI_Comm /*self*/, int /*keyval*/, void* /*value*/, void* /*state*/) noexcept {
  std::optional<Summary> summary;
  stop_checking();
  stop_profiling();
  if (!is_open_mpi) drain_host();
  if (Runtime* ending = std::exchange(runtime, nullptr)) {
    ending->requests.close();
    ending->communicators.close();
    if (ending->cluster) {
      ending->cluster->slow_links.close(ending->requests.compressed_messages());
      ending->cluster->close();
    }
    ending->private_comm.reset();
    const Rendezvous* rendezvous = ending->requests.rendezvous();
    if (wants_summary)
      summary.emplace(ending->engine.calls(), ending->calls,
                      rendezvous != nullptr ? rendezvous->counts() : RendezvousCounts{},
                      ending->cluster ? &ending->cluster->network_context() : nullptr, device_counts(),
                      ending->cluster ? ending->cluster->slow_links.compression() : nullptr);
  }
  if (wants_summary) summary.value_or(Summary()).print_for_job();
  return MPI_SUCCESS;
}

/// A rank that cannot join says why. The others take it for one on another node.
std::unique_ptr<NodeMap> join_node(HostBootstrap& world, const JobSettings& settings) {
  try {
    return std::make_unique<NodeMap>(
        world, settings.fault.empty() ? offer_heap(process_heap(settings.values)) : OfferedHeap{});
  } catch (const Error& error) {
    say(std::string(error.what()) + "; running without Tutti");
    return nullptr;
  }
}

void check_launcher(const HostBootstrap& world) {
  if (world.size() > 1 || launched_ranks() <= 1 || !speaks_for_job()) return;
  say("each of the " + std::to_string(launched_ranks()) +
      " processes is a job of its own, since the launcher does not fit the program's MPI; use that MPI's mpiexec, or "
      "srun with the right --mpi");
}

/// What a rank does now and then while it waits in a collective.
void pass_time() {
  poll_while_waiting();
  runtime->requests.pass_time();
}

/// The first message may come at any time, so this cannot wait for a collective.
void open_rendezvous(const HostBootstrap& world) {
  runtime->requests.attach(runtime->engine.get());
  if (runtime->requests.rendezvous() == nullptr && world.rank() == 0)
    say("p2p needs ranks that can map each other's heaps, which `tutti info` shows; messages go to the MPI");
}

void open_cluster(HostBootstrap& world) {
  Cluster& cluster = runtime->cluster.emplace(runtime->settings, runtime->engine);
  cluster.start(runtime->communicators);
  std::unique_ptr<CompressedMessages> compressed_messages = cluster.slow_links.make_compressed_messages(world);
  if (!compressed_messages) return;
  runtime->requests.attach(runtime->engine.get());
  runtime->communicators.wants_far_ranks = true;
  runtime->requests.open_compressed_messages(std::move(compressed_messages));
}

/// Tutti reads the arguments of Open MPI's Fortran bindings itself. An MPI without those has integers of no size.
bool has_other_fortran_integers() {
  const std::size_t bytes = is_open_mpi ? measure(MPI_INTEGER).bytes : 0;
  return bytes != 0 && bytes != sizeof(std::int32_t);
}

bool host_is_up() {
  int initialized = 0;
  int finalized = 0;
  host.Initialized(&initialized);
  host.Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

}  // namespace

Runtime::Runtime(Settings agreed, Tuning tuning, std::unique_ptr<NodeMap> node_map)
    : settings(std::move(agreed)),
      private_comm(std::in_place),
      engine(settings, std::move(tuning), std::move(node_map), pass_time),
      predefined(choose_simd(settings.simd)),
      datatypes(predefined, *private_comm, settings.check || settings.tolerance > 0),
      communicators(engine),
      requests(*private_comm) {}

void poll_while_waiting() {
  runtime->private_comm->poll();
  if (runtime->settings.check) [[unlikely]]
    attend_to_checks();
}

void expect_start() noexcept {
  if (!absence_is_explained.exchange(true)) note_threads_before_start();
}

void explain_absence() noexcept {
  if (absence_is_explained.load(std::memory_order_relaxed) || !host_is_up()) return;
  if (absence_is_explained.exchange(true) || !speaks_for_job()) return;
  say("another library took the call of MPI_Init; put libtutti.so before it in LD_PRELOAD, or link the program to it "
      "dynamically; running without Tutti");
}

bool has_started() noexcept { return started; }

void start() noexcept {
  if (!host_is_up() || started.exchange(true)) return;

  HostBootstrap world(MPI_COMM_WORLD);
  check_launcher(world);
  // This is alike on all ranks. It comes before any exchange, whose MPI_Test would then abort MPICH.
  if (host_tolerates_failures()) {
    if (world.rank() == 0)
      say("the MPI's fault tolerance is on, and Tutti would wait for failed ranks; running without Tutti");
    return;
  }
  if (has_other_fortran_integers()) {
    if (world.rank() == 0) say("the MPI's Fortran integers do not have 4 bytes; running without Tutti");
    return;
  }
  JobSettings settings;
  std::unique_ptr<gpu::Gpus> gpus = settings.values.gpu ? load_gpu_plug_in() : nullptr;
  world.expects_all_soon = true;
  std::unique_ptr<NodeMap> node_map = join_node(world, settings);
  if (!settings.agree(world, node_map != nullptr, gpus != nullptr)) return;
  world.expects_all_soon = false;
  wants_summary = settings.values.summary;
  if (node_map) {
    node_map->close(settings.values);
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the other ranks count on this one, so it cannot drop out
    runtime = new Runtime(std::move(settings.values), std::move(settings.tuning), std::move(node_map));
    kept_runtime = runtime;
    if (runtime->settings.p2p) open_rendezvous(world);
    if (runtime->settings.network && std::ssize(runtime->engine.node_map().job_ranks()) < world.size())
      open_cluster(world);
    if (gpus) start_devices(std::move(gpus), settings.lends_requests);
    if (runtime->settings.check) start_checking(world, settings.lends_requests);
    if (runtime->settings.is_profiled()) start_profiling(world);
  }
  int keyval = 0;
  host.Comm_create_keyval(copy_no_attribute<MPI_Comm>, stop, &keyval, nullptr);
  host.Comm_set_attr(MPI_COMM_SELF, keyval, nullptr);
}

}  // namespace tutti::mpi
