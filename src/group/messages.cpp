#include "group/messages.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

using namespace std::chrono_literals;

/// Added to the program's tags. Collectives use the lower ones.
constexpr int first_tag = 1024;
/// A program mostly waits for a message right after starting it, so the progress thread starts polling only after this.
constexpr auto progress_thread_delay = 200us;
constexpr auto liveness_period = 20ms;
/// A request fails only after this many checks have found its peer gone, since the peer's last messages may be in
/// flight.
constexpr int most_failed_checks = 50;

}  // namespace

class Messages::Request {
 public:
  Request(bool sends, int other, Callback end) : is_send(sends), wanted_peer(other), callback(std::move(end)) {}

  bool is_send;
  int wanted_peer;
  Callback callback;
  int id = 0;
  int peer = wanted_peer;
  std::string failure;
  int failed_checks = 0;
  std::atomic<bool> is_complete = false;
};

Messages::~Messages() {  // NOLINT(bugprone-exception-escape): its transport can cancel
  close("the group was destroyed");
  if (progress_thread_.joinable()) progress_thread_.join();
}

std::shared_ptr<Messages::Request> Messages::start(bool is_send, int peer, int tag, std::span<std::byte> data,
                                                   Callback callback) {
  auto request = std::make_shared<Request>(is_send, peer, std::move(callback));
  {
    const std::scoped_lock lock(mutex_);
    if (!close_cause_.empty()) throw Error(close_cause_);
    request->id = by_id_.add({});
    const Transport::Transfer transfer{peer, first_tag + tag, data, request->id};
    try {
      is_send ? transport_->send(transfer) : transport_->receive(transfer);
    } catch (...) {
      by_id_.take(request->id);
      throw;
    }
    by_id_[request->id] = pending_.insert(pending_.end(), request);
  }
  if (!advance()) return request;
  const std::scoped_lock lock(mutex_);
  if (!progress_thread_.joinable()) progress_thread_ = std::thread(&Messages::run_progress_thread, this);
  has_work_.notify_one();
  return request;
}

bool Messages::advance() {
  Requests ended;
  std::unique_lock lock(mutex_);
  const auto end = [&](int id, std::string_view failure) -> Request& {
    ended.splice(ended.end(), pending_, by_id_.take(id));
    ended.back()->failure = failure;
    return *ended.back();
  };
  try {
    if (close_cause_.empty() && !pending_.empty())
      transport_->poll([&](const Transport::Completion& done) { end(done.id, done.failure).peer = done.peer; });
  } catch (const std::exception& error) {
    close_cause_ = error.what();
  }
  if (!close_cause_.empty()) {
    transport_->abandon();
    while (!pending_.empty()) end(pending_.front()->id, close_cause_);
  } else if (const auto now = std::chrono::steady_clock::now(); now > next_check_) {
    next_check_ = now + liveness_period;
    for (auto next = pending_.begin(); next != pending_.end();) {
      Request& request = **next++;
      if (!watchdog_.is_gone(request.peer) || ++request.failed_checks <= most_failed_checks) continue;
      transport_->cancel([&](int id) { return id == request.id; });
      end(request.id, name_ranks({request.peer}) + " has died or left the group");
    }
  }
  const bool has_more = !pending_.empty();
  lock.unlock();
  for (const std::shared_ptr<Request>& request : ended) {
    request->is_complete = true;
    std::exchange(request->callback, {})(request->peer, request->failure);
  }
  return has_more;
}

void Messages::await(const Request& request, Timeout timeout) {
  const auto start = std::chrono::steady_clock::now();
  const int peer = request.wanted_peer;
  ++waiters_;
  Waiter(waiting_).until([&] {
    if (!request.is_complete) advance();
    return request.is_complete ||
           std::chrono::duration_cast<Timeout>(std::chrono::steady_clock::now() - start) > timeout;
  });
  --waiters_;
  if (request.is_complete) return;
  close((peer == any_rank ? "no rank has sent"
                          : name_ranks({peer}) + (request.is_send ? " has not received" : " has not sent")) +
        " a message within " + format_seconds(std::chrono::duration<double>(timeout).count()));
}

void Messages::close(const std::string& cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (close_cause_.empty()) close_cause_ = cause;
    has_work_.notify_one();
  }
  advance();
}

void Messages::run_progress_thread() {
  for (std::unique_lock lock(mutex_); close_cause_.empty(); lock.lock()) {
    has_work_.wait(lock, [&] { return !pending_.empty() || !close_cause_.empty(); });
    lock.unlock();
    std::this_thread::sleep_for(progress_thread_delay);
    Waiter({.oversubscribed = true}).until([&] { return waiters_ > 0 || !advance(); });
  }
}

}  // namespace tutti
