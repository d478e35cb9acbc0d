#include "mpi/runtime/node_messages.hpp"

#include <sched.h>

#include "base/cpus.hpp"
#include "base/log.hpp"
#include "mpi/runtime/node_memory.hpp"

namespace tutti::mpi {
namespace {

using namespace std::chrono_literals;

/// Programs call MPI_Test or MPI_Iprobe to drive the MPI too. One that does so seldom polls the MPI in each call, and
/// one that does so in a tight loop about once in this time.
constexpr auto idle_poll_interval = 4us;
constexpr auto busy_poll_interval = 100us;
constexpr int most_polls_per_mpi_poll = 128;
constexpr int least_calls_per_mpi_poll = 8;
constexpr int most_calls_per_mpi_poll = 512;
// On an oversubscribed node.
constexpr int polls_per_yield = 8;
constexpr unsigned yields_per_poll = 8;

/// The request that the MPI returns for every such call with MPI_PROC_NULL, if it is one that needs no freeing.
template <class Start>
RequestHandle shared_request(Start start) {
  std::array<RequestHandle, 2> requests;
  for (RequestHandle& request : requests)
    require(start(nullptr, 0, abi.byte_type, abi.proc_null, 0, abi.comm_self, &request), "MPI_Isend");
  const RequestHandle first = requests[0];
  // The top bits of MPICH's handles are 01 for a built-in object.
  const bool is_shared = first == requests[1] && (abi.is_open_mpi || (!abi.is_standard && first.word >> 30 == 1));
  for (RequestHandle& request : requests) native.Wait(&request, no_status());
  return is_shared ? first : abi.null_request;
}

/// The MPI buffers any number of messages up to about this length, and programs that are used to it count on that.
std::size_t bytes_that_mpi_buffers() {
  return abi.is_open_mpi ? 4 * kib : library_version().starts_with("Intel") ? 64 * kib : 16 * kib;
}

void forget_context(std::uint64_t context) {
  if (node_messages == nullptr) return;
  const progress::Progress::Lock lock(runtime->progress);
  node_messages->endpoint.forget(context);
}

}  // namespace

void RateLimiter::restart() {
  const auto now = std::chrono::steady_clock::now();
  const auto elapsed = now - std::exchange(start_, now);
  if (elapsed < interval_) steps_ *= 2;
  if (elapsed > 4 * interval_) steps_ = narrow<int>(steps_ * interval_ / elapsed);
  steps_left = steps_ = std::clamp(steps_, least_steps_, most_steps_);
}

MessageHandle MatchedMessages::take_handle() {
  {
    const std::scoped_lock lock(mutex_);
    if (!spares_.empty()) {
      const MessageHandle handle = spares_.back();
      spares_.pop_back();
      return handle;
    }
  }
  const MessageHandle handle = runtime->private_comm->make_message();
  put(handle, {});
  return handle;
}

void MatchedMessages::put(MessageHandle handle, Matched matched) {
  const std::scoped_lock lock(mutex_);
  by_handle_[handle] = matched;
}

MatchedMessages::Matched MatchedMessages::find(MessageHandle handle) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_handle_.find(handle);
  return found != by_handle_.end() ? found->second : Matched{};
}

void MatchedMessages::put_back(MessageHandle handle) {
  const std::scoped_lock lock(mutex_);
  by_handle_[handle] = {};
  spares_.push_back(handle);
}

void MatchedMessages::close() {
  for (const auto& [handle, matched] : by_handle_) PrivateComm::free_message(handle);
}

NodeMessages::NodeMessages(Segment its_memory, const NodeMap& node_map)
    : sent(shared_request(native.Isend)),
      from_nobody(shared_request(native.Irecv)),
      highest_tag(mpi::highest_tag()),
      oversubscribed(node_map.is_oversubscribed()),
      memory(std::move(its_memory)),
      endpoint({memory.data(), narrow<int>(node_map.job_ranks().size())}, node_map.rank(), runtime->progress.mutex,
               {oversubscribed, node_map.open_rendezvous(runtime->settings), bytes_that_mpi_buffers(),
                runtime->settings.stores}),
      idle_polls_(idle_poll_interval, 1, most_polls_per_mpi_poll),
      // The MPI's poll may yield.
      busy_polls_(oversubscribed ? 10 * busy_poll_interval : busy_poll_interval, least_calls_per_mpi_poll,
                  most_calls_per_mpi_poll) {}

void NodeMessages::poll_mpi_while_idle() {
  bool only_yields = false;
  {
    const progress::Progress::Lock lock(runtime->progress);
    idle_polls_.restart();
    if (oversubscribed) idle_polls_.steps_left = polls_per_yield;
    // The MPI's poll may yield too, and two yields in a row would cost this rank a turn.
    only_yields = oversubscribed && ++idle_turns_ % yields_per_poll != 0;
    if (!only_yields) endpoint.wake_stalled_peers();
  }
  only_yields ? void(sched_yield()) : runtime->progress.poll_mpi();
}

void NodeMessages::poll_mpi_while_busy() {
  {
    const progress::Progress::Lock lock(runtime->progress);
    busy_polls_.restart();
    endpoint.poll();
    endpoint.wake_stalled_peers();
  }
  runtime->requests.trim_spares();
  runtime->progress.poll_mpi();
}

void start_node_messages(NativeBootstrap& world) {
  const std::string loss = "messages go to the MPI";
  std::optional<Segment> memory = share_on_nodes(world, p2p::Mailboxes::bytes_for, loss);
  if (!memory) return;
  const NodeMap& node_map = runtime->engine.node_map();
  std::unique_ptr<NodeMessages> made;
  if (node_map.job_ranks().size() > 1) made = std::make_unique<NodeMessages>(std::move(*memory), node_map);
  std::int64_t has_failed = made && !made->endpoint.has_progress_thread();
  if (has_failed != 0) say("the system has refused a progress thread; " + loss);
  world.maximize({&has_failed, 1});
  if (has_failed != 0) return;
  runtime->message_comms.emplace(runtime->communicators.node_group(), forget_context);
  if (!made) return;
  use_copy_kernels(choose_simd(runtime->settings.simd), has_fast_string_copies());
  runtime->progress.messages.push_back(&made->endpoint);
  runtime->progress.set_oversubscribed(made->oversubscribed);
  node_messages = made.release();
}

}  // namespace tutti::mpi
