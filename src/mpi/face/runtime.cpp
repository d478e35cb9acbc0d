#include "mpi/face/runtime.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "mpi/face/heap.hpp"
#include "mpi/face/job_settings.hpp"

namespace tutti::mpi {
namespace {

bool wants_summary = false;

/// MPI_Finalize begins by deleting MPI_COMM_SELF's attributes, the oldest last, while all of MPI still works. So this
/// runs after the program's own callbacks, whichever binding finalizes.
int stop(MPI_Comm /*self*/, int /*keyval*/, void* /*value*/, void* /*state*/) noexcept {
  Summary summary;
  if (Runtime* ending = std::exchange(runtime, nullptr)) {
    ending->communicators.close();
    ending->private_comm.reset();
    summary = Summary(ending->engine.calls(), ending->refusals);
  }
  if (wants_summary) summary.print_for_job();
  return MPI_SUCCESS;
}

OfferedHeap offer(const Heap* heap) {
  if (heap == nullptr) return {};
  return {{reinterpret_cast<std::uintptr_t>(heap->base()), heap->capacity_bytes()}, heap->descriptor()};
}

void start_on_node(const Settings& settings) {
  const OfferedHeap heap = offer(process_heap(settings));
  MPI_Comm node{};
  require(host.Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node), "MPI_Comm_split_type");
  HostBootstrap ranks(node);
  std::optional<NodeSeat> seat;
  try {
    seat = join_node(ranks, settings, heap);
  } catch (const Error& error) {
    // Other nodes may go on, since they hand every communicator that includes this one to the host.
    if (ranks.rank() == 0) say(std::string(error.what()) + "; running without Tutti");
  }
  if (seat) runtime = new Runtime(settings, *seat, node);
  host.Comm_free(&node);
}

}  // namespace

Runtime::Runtime(const Settings& settings, const NodeSeat& seat, MPI_Comm node)
    : private_comm(std::in_place),
      engine(settings, seat, [] { runtime->private_comm->poll(); }),
      predefined(choose_simd(settings.simd)),
      datatypes(predefined, *private_comm),
      communicators(engine, node) {}

void start() noexcept {
  static bool started = false;
  int host_is_up = 0;
  host.Initialized(&host_is_up);
  if (host_is_up == 0 || std::exchange(started, true)) return;

  const std::optional<Settings> settings = agree_on_settings();
  if (!settings) return;
  wants_summary = settings->summary;
  start_on_node(*settings);
  int keyval = 0;
  host.Comm_create_keyval(copy_no_attribute<MPI_Comm>, stop, &keyval, nullptr);
  host.Comm_set_attr(MPI_COMM_SELF, keyval, nullptr);
}

}  // namespace tutti::mpi
