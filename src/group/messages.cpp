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
  Request(const Wire::Parcel& parcel, Ending end)
      : is_sent(parcel.is_sent), wanted_peer(parcel.peer), ending(std::move(end)) {}

  bool is_sent;
  int wanted_peer;
  Ending ending;
  std::shared_ptr<Transfer> transfer;
  int peer = wanted_peer;
  std::string failure;
  int looks_in_vain = 0;
  std::atomic<bool> is_over = false;
};

Messages::~Messages() {
  close("the group was destroyed");
  if (progress_thread_.joinable()) progress_thread_.join();
}

std::shared_ptr<Messages::Request> Messages::start(Wire::Parcel parcel, Ending ending) {
  auto request = std::make_shared<Request>(parcel, std::move(ending));
  parcel.tag += first_tag;
  {
    const std::scoped_lock lock(mutex_);
    if (!closure_.empty()) throw Error(closure_);
    request->transfer = wire_.start(parcel);
    pending_.push_back(request);
  }
  if (!advance()) return request;
  const std::scoped_lock lock(mutex_);
  if (!progress_thread_.joinable()) progress_thread_ = std::thread(&Messages::keep_going, this);
  has_work_.notify_one();
  return request;
}

bool Messages::has_ended(Request& request, bool looks_for_peer) const try {
  const bool is_gone =
      looks_for_peer && watchdog_.is_gone(request.peer) && ++request.looks_in_vain > most_looks_in_vain;
  if (request.transfer->is_done()) {
    request.peer = request.transfer->peer;
    return true;
  }
  if (is_gone) request.failure = name_ranks({request.peer}) + " has died or left the group";
  return is_gone;
} catch (const std::exception& error) {
  request.failure = error.what();
  return true;
}

bool Messages::advance() {
  Requests ended;
  std::unique_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  const bool looks_for_peers = now > next_look_;
  if (looks_for_peers) next_look_ = now + between_looks_for_peers;
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto request = next++;
    if (!closure_.empty()) (*request)->failure = closure_;
    if (closure_.empty() && !has_ended(**request, looks_for_peers)) continue;
    (*request)->transfer.reset();
    ended.splice(ended.end(), pending_, request);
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
