#include "group/messages.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

using namespace std::chrono_literals;

/// The tags below are the collectives'.
constexpr int first_tag = 1024;
/// A program mostly waits for a message right after it has started it, and then needs no help.
constexpr auto progress_thread_delay = 200us;
constexpr auto between_looks_for_peers = 20ms;
/// What a rank has sent before it went may still be on its way.
constexpr int most_looks_in_vain = 50;

}  // namespace

class Messages::Request {
 public:
  Request(bool sends, int other, Ending end) : is_sent(sends), wanted_peer(other), ending(std::move(end)) {}

  bool is_sent;
  int wanted_peer;
  Ending ending;
  int id = 0;
  int peer = wanted_peer;
  std::string failure;
  int looks_in_vain = 0;
  std::atomic<bool> is_over = false;
};

Messages::~Messages() {
  close("the group was destroyed");
  if (progress_thread_.joinable()) progress_thread_.join();
}

std::shared_ptr<Messages::Request> Messages::start(bool is_sent, int peer, int tag, std::span<std::byte> data,
                                                   Ending ending) {
  auto request = std::make_shared<Request>(is_sent, peer, std::move(ending));
  {
    const std::scoped_lock lock(mutex_);
    if (!closure_.empty()) throw Error(closure_);
    request->id = by_id_.add({});
    const Transport::Transfer transfer{peer, first_tag + tag, data, request->id};
    try {
      is_sent ? transport_->send(transfer) : transport_->receive(transfer);
    } catch (...) {
      by_id_.take(request->id);
      throw;
    }
    by_id_[request->id] = pending_.insert(pending_.end(), request);
  }
  if (!advance()) return request;
  const std::scoped_lock lock(mutex_);
  if (!progress_thread_.joinable()) progress_thread_ = std::thread(&Messages::keep_going, this);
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
    if (closure_.empty() && !pending_.empty())
      transport_->poll([&](const Transport::Completion& done) { end(done.id, done.failure).peer = done.peer; });
  } catch (const std::exception& error) {
    closure_ = error.what();
  }
  if (!closure_.empty()) {
    transport_->abandon();
    while (!pending_.empty()) end(pending_.front()->id, closure_);
  } else if (const auto now = std::chrono::steady_clock::now(); now > next_look_) {
    next_look_ = now + between_looks_for_peers;
    for (auto next = pending_.begin(); next != pending_.end();) {
      Request& request = **next++;
      if (!watchdog_.is_gone(request.peer) || ++request.looks_in_vain <= most_looks_in_vain) continue;
      transport_->cancel(request.id);
      end(request.id, name_ranks({request.peer}) + " has died or left the group");
    }
  }
  const bool has_more = !pending_.empty();
  lock.unlock();
  for (const std::shared_ptr<Request>& request : ended) {
    request->is_over = true;
    std::exchange(request->ending, {})(request->peer, request->failure);
  }
  return has_more;
}

void Messages::await(const Request& request, Patience patience) {
  const auto start = std::chrono::steady_clock::now();
  const int peer = request.wanted_peer;
  ++waiters_;
  Waiter(waiting_).until([&] {
    if (!request.is_over) advance();
    return request.is_over || std::chrono::duration_cast<Patience>(std::chrono::steady_clock::now() - start) > patience;
  });
  --waiters_;
  if (request.is_over) return;
  close((peer == any_rank ? "no rank has sent"
                          : name_ranks({peer}) + (request.is_sent ? " has not received" : " has not sent")) +
        " a message within " + format_seconds(std::chrono::duration<double>(patience).count()));
}

void Messages::close(const std::string& cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (closure_.empty()) closure_ = cause;
    has_work_.notify_one();
  }
  advance();
}

void Messages::keep_going() {
  for (std::unique_lock lock(mutex_); closure_.empty(); lock.lock()) {
    has_work_.wait(lock, [&] { return !pending_.empty() || !closure_.empty(); });
    lock.unlock();
    std::this_thread::sleep_for(progress_thread_delay);
    Waiter({.oversubscribed = true}).until([&] { return waiters_ > 0 || !advance(); });
  }
}

}  // namespace tutti
