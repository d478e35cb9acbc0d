#include "mpi/runtime/status.hpp"

#include <unistd.h>
#include <unwind.h>

#include "base/loaded_object.hpp"
#include "memory/segment.hpp"
#include "p2p/operations.hpp"

namespace tutti::mpi {
namespace {

RankStatus* own_status = nullptr;
LoadedObject own_object;
std::atomic_flag is_showing_status;

/// The thread's stack may be small, so the command looks the addresses up.
void enter_frames(RankStatus& status) {
  struct Walk {
    decltype(RankStatus::frames)& frames;
    std::size_t count = 0;
  } walk{status.frames = {}};
  const auto step = [](_Unwind_Context* context, void* data) {
    auto& state = *static_cast<Walk*>(data);
    const std::uint64_t address = _Unwind_GetIP(context);
    if (state.count > 0 || own_object.header_at(reinterpret_cast<const void*>(address)) == nullptr)
      state.frames[state.count++] = address;
    return state.count < state.frames.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(step, &walk);
}

/// Of several threads that wait, it shows the one that began first.
void show_wait_in_status(RankStatus::Time start, const LongWait& wait) {
  if (is_showing_status.test_and_set(std::memory_order_acquire)) return;
  RankStatus& status = *own_status;
  const RankStatus::Time now = std::chrono::steady_clock::now();
  if (start <= status.start || status.last_shown < start || now > status.last_shown + 2 * LongWait::period) {
    if (std::exchange(status.start, start) != start) enter_frames(status);
    status.wait = wait;
    if (general_call != nullptr) status.wait.name_call(general_call);
    status.last_shown = now;
  }
  is_showing_status.clear(std::memory_order_release);
}

}  // namespace

void start_showing_status(int rank, int size) try {
  const NodeMap& node_map = runtime->engine.node_map();
  own_status = new ((new Segment(Segment::create(sizeof(RankStatus))))->data()) RankStatus{
      .process = getpid(), .job = node_map.first_process(), .rank = rank, .size = size, .node_rank = node_map.rank()};
  own_object = loaded_object_at(&own_status);
  show_long_wait = show_wait_in_status;
} catch (const Error&) {
  // The job does not need it.
}

void explain_operation(LongWait& wait, const progress::Operation& operation, int sender) {
  if (const auto* send = dynamic_cast<const p2p::Send*>(&operation)) {
    wait.name_call("a send");
    wait.peers[send->receiver] = true;
    wait.tag = send->envelope.tag;
  } else if (const auto* receive = dynamic_cast<const p2p::Receive*>(&operation)) {
    wait.name_call("a receive");
    wait.takes_any_source |= receive->envelope.source == p2p::any;
    wait.tag = receive->envelope.tag;
    // Another thread could free the communicator meanwhile.
    const MessageComm* comm =
        runtime->progress.is_threaded() ? nullptr : runtime->message_comms->find({operation.communicator});
    if (sender < 0 && comm != nullptr && comm->context == receive->envelope.context)
      sender = comm->addresses->node_rank(receive->envelope.source);
    if (sender >= 0) wait.peers[sender] = true;
  }
}

}  // namespace tutti::mpi
