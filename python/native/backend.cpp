// The backend's job queue and its point-to-point calls.
#include "backend.hpp"

#include <pthread.h>
#include <unistd.h>

#include "base/error.hpp"

namespace tutti::python {
namespace {

/// A cached getpid(), since the system call would take longer than a short collective.
pid_t own_process() {
  static pid_t process = 0;
  [[maybe_unused]] static const int once =
      (process = getpid(), pthread_atfork(nullptr, nullptr, [] { process = getpid(); }));
  return process;
}

/// Jobs write into tensors as the engine does: unseen by autograd, and on whichever thread runs them.
using BelowAutograd = at::AutoDispatchBelowADInplaceOrView;

template <class Value>
void leak(Value value) {
  static_cast<void>(new Value(std::move(value)));
}

}  // namespace

Backend::Backend(std::shared_ptr<Group> group, Timeout timeout)
    : c10d::Backend(group->rank(), group->size()),
      group_(std::move(group)),
      timeout_(timeout),
      simd_(group_->simd()),
      process_(own_process()) {
  init();
}

Backend::~Backend() {
  Backend::shutdown();
  // In a forked child the destructors of the group and the queue would wait for threads that do not exist.
  if (own_process() != process_) leak(std::pair(std::move(group_), std::move(queue_)));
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

void Backend::inspect(const std::function<void(const Group&)>& visit) {
  submit({.type = c10d::OpType::UNKNOWN, .is_async = false}, [&](JobContext& job) { visit(job.group); })->wait();
}

int Backend::rank_in_group(std::int64_t rank, const char* role) const {
  TORCH_CHECK_VALUE(rank >= 0 && rank < size_, "the ", role, " cannot be ", rank, " in a group of ", size_);
  return static_cast<int>(rank);
}

void Backend::JobContext::run(Collective collective, const Call& call) const {
  group.run({collective, has_equal_blocks(collective) ? call.send.first.bytes : 0, call}, timeout);
}

WorkPointer Backend::submit(Submission submission, std::function<void(JobContext&)> body) {
  const Timeout timeout = submission.timeout > Timeout::zero() ? submission.timeout : timeout_.load();
  // Jobs may keep this reference, because `shutdown` closes the queue before it releases the group.
  Group& group = *open_group();
  auto work = c10::make_intrusive<Work>(rank_, submission.type, submission.title, std::move(submission.results));
  auto run = [&group, timeout, batch = current_batch(), body = std::move(body)] {
    const BelowAutograd guard;
    JobContext job{group, timeout};
    try {
      body(job);
      job.staging.deliver();
    } catch (...) {
      if (batch && !batch->failure) batch->failure = std::current_exception();
      if (group.may_use_buffers_of_failed_call()) leak(std::move(job.staging));
      throw;
    }
  };
  const auto callback = [work](const std::exception_ptr& failure) { work->end(failure); };
  ++calls_;
  const std::uint64_t number = queue_->submit({std::move(run), callback}, !submission.is_async);
  work->make_progress = [queue = queue_, number](Timeout limit) {
    // A wait with a timeout runs no jobs, since it could not leave one that has started.
    if (limit == Timeout::zero()) queue->help_until(number);
  };
  return work;
}

WorkPointer Backend::transfer(bool is_send, const at::Tensor& tensor, int peer, int tag) {
  TORCH_CHECK_VALUE(tag >= 0 && tag <= Messages::most_tag, "a tag cannot be ", tag, "; use 0 to ", Messages::most_tag);
  const std::shared_ptr<Group> group = open_group();
  TORCH_CHECK_VALUE(peer != rank_ || group->nodes() == 1, "a rank cannot send to itself in a group that spans nodes");
  auto work = c10::make_intrusive<Work>(rank_, is_send ? c10d::OpType::SEND : c10d::OpType::RECV,
                                        is_send ? "tutti:send" : "tutti:recv", Tensors{tensor});
  const BelowAutograd guard;
  Staging staging;
  // A receive's staging copy starts with the tensor's contents, since the message may be shorter.
  const Buffer buffer = is_send ? staging.input(tensor) : staging.in_place(tensor);
  const auto end = [work, staging = std::move(staging), spans_nodes = group->nodes() > 1](int other,
                                                                                          const std::string& failure) {
    try {
      if (!failure.empty()) throw Error(failure);
      const BelowAutograd on_this_thread;
      staging.deliver();
    } catch (...) {
      // The network may still use the buffer of a cancelled transfer.
      if (spans_nodes) leak(staging);
      return work->end(std::current_exception());
    }
    work->end(nullptr, other);
  };
  try {
    const std::shared_ptr<Messages::Request> request =
        group->messages().start(is_send, peer, tag, {buffer.data, buffer.bytes}, end);
    work->make_progress = [weak = std::weak_ptr(group), request, usual = timeout_.load()](Timeout limit) {
      if (const std::shared_ptr<Group> alive = weak.lock())
        alive->messages().await(*request, limit > Timeout::zero() ? limit : usual);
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

/// Queues a job that runs after the batch's collectives, and waits for the batch's messages.
WorkPointer Backend::endCoalescing() {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<Batch> batch = std::move(batch_);
  lock.unlock();
  TORCH_CHECK_VALUE(batch, "no calls are being coalesced");
  return submit({c10d::OpType::COALESCED, "tutti:coalesced"}, [batch](JobContext& job) {
    if (batch->failure) std::rethrow_exception(batch->failure);
    for (const WorkPointer& message : batch->messages) message->wait(job.timeout);
  });
}

}  // namespace tutti::python
