// Tutti's start within MPI_Init, and its end within MPI_Finalize.

#include <unwind.h>

#include "base/log.hpp"
#include "gpu/staging/devices.hpp"
#include "mpi/binding/interface.hpp"
#include "mpi/binding/routes.hpp"
#include "mpi/runtime/heap.hpp"
#include "mpi/runtime/job_settings.hpp"
#include "mpi/runtime/node_messages.hpp"
#include "mpi/runtime/status.hpp"
#include "native/disconnecting.hpp"
#include "native/launcher_variables.hpp"
#include "profile/observer/observer.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

bool wants_summary = false;
bool may_span_nodes = false;
bool is_on_open_mpi = false;

/// A barrier of the MPI's own delivers what was queued before it, such as the acknowledgements of sends whose requests
/// were freed, and MPICH's MPI_Finalize can hang on those. The program's last barrier may have been Tutti's. A rank
/// also has to stay until its buffered and freed sends have been received.
void meet_in_barrier() {
  static RequestHandle request{};
  if (native.Ibarrier(abi.comm_world, &request) != success) return;
  const auto poll = [] {
    int is_done = 0;
    if (native.Test(&request, &is_done, no_status()) != success) request = abi.null_request;
    if (runtime != nullptr) runtime->progress.work_while_idle();
  };
  Waiter({.oversubscribed = true, .poll_mpi = poll}).until([] { return request == abi.null_request; });
}

/// Delivers the messages whose requests have been freed.
void meet_before_closing() {
  if (node_messages != nullptr) {
    {
      const progress::Progress::Lock lock(runtime->progress);
      node_messages->endpoint.end_posting();
    }
    runtime->progress.wait_until(true, [] {
      const progress::Progress::Lock lock(runtime->progress);
      return !node_messages->endpoint.has_backlog();
    });
  }
  meet_in_barrier();
  // All messages have been announced now. A freed receive may still need its sender, so a second barrier follows.
  if (runtime != nullptr) {
    while (runtime->progress.catch_up()) {
    }
    runtime->progress.test_orphans();
  }
  meet_in_barrier();
}

Summary close_runtime() {
  if (node_messages != nullptr) {
    node_messages->endpoint.stop();
    node_messages->matched.close();
  }
  runtime->requests.close();
  runtime->communicators.close();
  Cluster* cluster = runtime->cluster ? &*runtime->cluster : nullptr;
  if (cluster != nullptr) {
    if (stand_ins != nullptr && stand_ins->pipelined != nullptr) stand_ins->pipelined->invitations.close();
    cluster->slow_links.close(stand_ins != nullptr ? &stand_ins->chunked_messages() : nullptr);
    cluster->close();
  }
  runtime->private_comm.reset();
  return {runtime->engine.calls(),
          runtime->calls,
          runtime->passed_messages,
          node_messages != nullptr ? &node_messages->endpoint : nullptr,
          cluster != nullptr ? &cluster->network_context() : nullptr,
          devices != nullptr ? &devices->gpus->counts : nullptr,
          cluster != nullptr ? cluster->slow_links.compression() : nullptr};
}

void prepare_to_disconnect() {
  int rank = 0;
  int size = 0;
  native.Comm_rank(abi.comm_world, &rank);
  native.Comm_size(abi.comm_world, &size);
  use_connections_both_ways(rank, size, [](const void* from, void* to, const int* counts, const int* offsets) {
    native.Alltoallv(from, counts, offsets, abi.byte_type, to, counts, offsets, abi.byte_type, abi.comm_world);
  });
  pause_before_disconnecting([] { native.Barrier(abi.comm_world); });
}

/// MPI_Finalize begins by deleting MPI_COMM_SELF's attributes, the oldest last, while all of MPI still works. So this
/// runs after the program's own callbacks.
int stop(Word /*self*/, int /*keyval*/, void* /*value*/, void* /*state*/) noexcept {
  close_interface();
  stop_checking();
  stop_profiling();
  close_routes();
  if (!is_on_open_mpi || (runtime != nullptr && runtime->message_comms)) meet_before_closing();
  const Summary summary = runtime != nullptr ? close_runtime() : Summary();
  if (wants_summary) summary.print_for_job();
  if (!is_on_open_mpi && may_span_nodes) prepare_to_disconnect();
  return success;
}

void stop_in_finalize() {
  int keyval = 0;
  native.Comm_create_keyval(copy_no_attribute, stop, &keyval, nullptr);
  native.Comm_set_attr(abi.comm_self, keyval, nullptr);
}

/// A rank that cannot join says why. The others take it for one on another node.
std::unique_ptr<NodeMap> join_node(NativeBootstrap& world, const JobSettings& settings) {
  try {
    return std::make_unique<NodeMap>(world, settings.fault.empty() && settings.values.enable
                                                ? offer_heap(process_heap(settings.values))
                                                : OfferedHeap{});
  } catch (const Error& error) {
    say(std::string(error.what()) + "; running without Tutti");
    return nullptr;
  }
}

void check_launcher(const NativeBootstrap& world) {
  if (world.size() > 1 || launched_ranks() <= 1 || !speaks_for_job()) return;
  say("each of the " + std::to_string(launched_ranks()) +
      " processes is a job of its own, since the launcher does not fit the program's MPI; use that MPI's mpiexec, or "
      "srun with the right --mpi");
}

void open_runtime(NativeBootstrap& world, std::unique_ptr<gpu::Gpus> gpus, const Fabric& fabric) {
  const Settings& settings = runtime->settings;
  learn_statuses();
  if (settings.p2p && world.size() > 1) start_node_messages(world);
  std::optional<ChunkedMessages::Options> chunked;
  if (settings.network && may_span_nodes) {
    Cluster& cluster = runtime->cluster.emplace(settings, runtime->engine, fabric);
    cluster.start(runtime->communicators);
    chunked = cluster.slow_links.prepare_chunked_messages(world);
  }
  if (settings.collectives && settings.nonblocking) runtime->communicators.form_team_early(abi.comm_world);
  if (chunked) stand_ins = new StandIns(std::move(*chunked), runtime->cluster->slow_links);
  if (gpus) start_devices(std::move(gpus), open_routes);
  if (settings.check) start_checking(world);
  if (settings.is_profiled()) start_profiling(world);
  // It comes last, since it is the first to do without a descriptor.
  start_showing_status(world.rank(), world.size());
  if (is_checking() || is_profiling()) note_threads_after_start();
  open_routes();
}

/// Starts Tutti, or says why it cannot. Collective over MPI_COMM_WORLD.
void start() noexcept {
  NativeBootstrap world(abi.comm_world);
  JobSettings settings;
  if (settings.values.enable) check_launcher(world);
  // This is alike on all ranks. It comes before any exchange, whose MPI_Test would then abort MPICH.
  if (mpi_tolerates_failures()) {
    if (world.rank() == 0 && settings.values.enable)
      say("the MPI's fault tolerance is on, and Tutti would wait for failed ranks; running without Tutti");
    return;
  }

  std::unique_ptr<gpu::Gpus> gpus = settings.values.enable && settings.values.gpu ? load_gpu_plug_in() : nullptr;
  using OnDelay = NativeBootstrap::OnDelay;
  world.on_delay = native.library.has_had_session ? OnDelay::warn : OnDelay::warn_and_abort;
  std::unique_ptr<NodeMap> node_map = join_node(world, settings);
  const bool has_agreed = settings.agree(world, node_map != nullptr, gpus != nullptr);
  is_on_open_mpi = settings.is_on_open_mpi;
  may_span_nodes = !node_map || std::ssize(node_map->job_ranks()) < world.size();
  // Even without Tutti the exchanges have opened connections, which the MPI alone might not have had to close.
  if (!has_agreed) return stop_in_finalize();
  world.on_delay = OnDelay::wait;
  wants_summary = settings.values.summary;

  if (node_map) {
    node_map->close(settings.values);
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): the other ranks count on this one, so it cannot drop out
    runtime = new Runtime(std::move(settings.values), std::move(settings.tuning), std::move(node_map));
    open_runtime(world, std::move(gpus), settings.fabric);
  }
  open_interface();
  stop_in_finalize();
}

bool is_mpi_running() {
  int initialized = 0;
  int finalized = 0;
  native.Initialized(&initialized);
  native.Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

template <auto function, class... Arguments>
int initialize(Arguments... arguments) {
  // The MPI may build one of the two functions on the other, and a program may call them again in error.
  static std::atomic<bool> is_taken = false;
  if (is_taken.exchange(true)) return (native.*function)(arguments...);
  note_threads_before_start();
  const int code = (native.*function)(arguments...);
  is_mpi_running() ? start() : void(is_taken = false);
  return code;
}

}  // namespace
}  // namespace tutti::mpi

[[gnu::visibility("default")]] bool tutti_attach(const tutti::mpi::NativeLibrary* library) {
  using namespace tutti::mpi;
  // An error handler of the program's may throw through the binding, whose clean-up then runs on this library's own
  // copy of the unwinder. That aborts unless it has walked a stack before.
  _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_END_OF_STACK; }, nullptr);
  if (!attach_native(*library)) return false;

  for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
    if (symbols[symbol].function == Function::Init)
      library->route(symbol, reinterpret_cast<void*>(initialize<&Native::Init, int*, char***>));
    if (symbols[symbol].function == Function::Init_thread)
      library->route(symbol, reinterpret_cast<void*>(initialize<&Native::Init_thread, int*, char***, int, int*>));
  }
  return true;
}
