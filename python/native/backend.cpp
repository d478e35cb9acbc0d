// How calls are queued, and the messages.
#include "backend.hpp"

#include <pthread.h>
#include <unistd.h>

#include "base/error.hpp"

namespace tutti::python {
namespace {

/// Asking the kernel would take longer than a short collective.
pid_t own_process() {
  static pid_t process = 0;
  [[maybe_unused]] static const int once =
      (process = getpid(), pthread_atfork(nullptr, nullptr, [] { process = getpid(); }));
  return process;
}

/// Jobs write into tensors as the engine does: unseen by autograd, and on whichever thread runs them.
using BelowAutograd = at::AutoDispatchBelowADInplaceOrView;

template <class Value>
void keep_for_good(Value value) {
  static_cast<void>(new Value(std::move(value)));
}

}  // namespace

Backend::Backend(std::shared_ptr<Group> group, Patience timeout)
    : c10d::Backend(group->rank(), group->size()),
      group_(std::move(group)),
      timeout_(timeout),
      simd_(group_->simd()),
      process_(own_process()) {
  init();
}

Backend::~Backend() {
  Backend::shutdown();
  // A forked child has none of the threads that these would wait for.
  if (own_process() != process_) keep_for_good(std::pair(std::move(group_), std::move(queue_)));
}

std::shared_ptr<Backend::Batch> Backend::current_batch() const {
  const std::scoped_lock lock(mutex_);
  return batch_;
}

std::shared_ptr<Group> Backend::open_group() const {
  if (own_process() != process_)
    throw_backend_error("a forked process, such as a DataLoader's worker, cannot use its parent's group");
  const std::scoped_lock lock(mutex_);
  if (!group_) throw_backend_error("the group was destroyed");
  return group_;
}

void Backend::abort() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Group> group = own_process() == process_ ? group_ : nullptr;
  lock.unlock();
  if (group) group->abort();
}

void Backend::shutdown() {
  if (own_process() != process_) return;
  queue_->close();
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Group> group = std::move(group_);
  lock.unlock();
  if (group) group->messages().close("the group was destroyed");
}

void Backend::inspect(const std::function<void(const Group&)>& look) {
  submit({.type = c10d::OpType::UNKNOWN, .is_async = false}, [&](Turn& turn) { look(turn.group); })->wait();
}

int Backend::rank_in_group(std::int64_t rank, const char* role) const {
  TORCH_CHECK_VALUE(rank >= 0 && rank < size_, "the ", role, " cannot be ", rank, " in a group of ", size_);
  return static_cast<int>(rank);
}

void Backend::Turn::run(Collective collective, const Call& call) const {
  group.run({collective, has_equal_blocks(collective) ? call.send.first.bytes : 0, call}, patience);
}

WorkPointer Backend::submit(Submission submission, std::function<void(Turn&)> body) {
  const Patience patience = submission.timeout > Patience::zero() ? submission.timeout : timeout_.load();
  // The queue is closed before the backend lets the group go.
  Group& group = *open_group();
  auto work = c10::make_intrusive<Work>(rank_, submission.type, submission.title, std::move(submission.results));
  auto run = [&group, patience, batch = current_batch(), body = std::move(body)] {
    const BelowAutograd guard;
    Turn turn{group, patience};
    try {
      body(turn);
      turn.staging.deliver();
    } catch (...) {
      if (batch && !batch->failure) batch->failure = std::current_exception();
      if (group.may_use_buffers_of_failed_call()) keep_for_good(std::move(turn.staging));
      throw;
    }
  };
  const auto announce = [work](const std::exception_ptr& failure) { work->end(failure); };
  ++calls_;
  const std::uint64_t number = queue_->submit({std::move(run), announce}, !submission.is_async);
  work->lend_a_hand = [queue = queue_, number](Patience limit) {
    // A job that has started cannot be left.
    if (limit == Patience::zero()) queue->help_until(number);
  };
  return work;
}

WorkPointer Backend::transfer(bool is_sent, const at::Tensor& tensor, int peer, int tag) {
  TORCH_CHECK_VALUE(tag >= 0 && tag <= Messages::most_tag, "a tag cannot be ", tag, "; use 0 to ", Messages::most_tag);
  const std::shared_ptr<Group> group = open_group();
  TORCH_CHECK_VALUE(peer != rank_ || group->nodes() == 1, "a rank cannot send to itself in a group that spans nodes");
  auto work = c10::make_intrusive<Work>(rank_, is_sent ? c10d::OpType::SEND : c10d::OpType::RECV,
                                        is_sent ? "tutti:send" : "tutti:recv", Tensors{tensor});
  const BelowAutograd guard;
  Staging staging;
  // A message may be shorter than its receive.
  const Buffer buffer = is_sent ? staging.input(tensor) : staging.in_place(tensor);
  const auto end = [work, staging = std::move(staging), is_abroad = group->nodes() > 1](int other,
                                                                                        const std::string& failure) {
    try {
      if (!failure.empty()) throw Error(failure);
      const BelowAutograd on_this_thread;
      staging.deliver();
    } catch (...) {
      // A network may go on with a message that was withdrawn.
      if (is_abroad) keep_for_good(staging);
      return work->end(std::current_exception());
    }
    work->end(nullptr, other);
  };
  try {
    const std::shared_ptr<Messages::Request> request =
        group->messages().start(is_sent, peer, tag, {buffer.data, buffer.bytes}, end);
    work->lend_a_hand = [weak = std::weak_ptr(group), request, usual = timeout_.load()](Patience limit) {
      if (const std::shared_ptr<Group> alive = weak.lock())
        alive->messages().await(*request, limit > Patience::zero() ? limit : usual);
    };
  } catch (const Error& error) {
    throw_backend_error(error.what());
  }
  const std::scoped_lock lock(mutex_);
  if (batch_) batch_->messages.push_back(work);
  return work;
}

WorkPointer Backend::send(Tensors& tensors, int receiver, int tag) {
  return transfer(true, only(tensors), rank_in_group(receiver, "receiver"), tag);
}

WorkPointer Backend::recv(Tensors& tensors, int sender, int tag) {
  return transfer(false, only(tensors), rank_in_group(sender, "sender"), tag);
}

WorkPointer Backend::recvAnysource(Tensors& tensors, int tag) { return transfer(false, only(tensors), any_rank, tag); }

void Backend::startCoalescing() {
  const std::scoped_lock lock(mutex_);
  batch_ = std::make_shared<Batch>();
}

/// The collectives end before this job, which also waits for the messages.
WorkPointer Backend::endCoalescing() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Batch> batch = std::move(batch_);
  lock.unlock();
  TORCH_CHECK_VALUE(batch, "no calls are being coalesced");
  return submit({c10d::OpType::COALESCED, "tutti:coalesced"}, [batch](Turn& turn) {
    if (batch->failure) std::rethrow_exception(batch->failure);
    for (const WorkPointer& message : batch->messages) message->wait(turn.patience);
  });
}

}  // namespace tutti::python
