#include "group/messages.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

using namespace std::chrono_literals;

/// The tags below are the collectives'.
constexpr int first_tag = 1024;
/// A program mostly waits for a message right after it has started it, and then needs no help.
constexpr auto postmans_delay = 200us;
constexpr auto between_looks_for_peers = 20ms;
/// What a rank has sent before it went may still be on its way.
constexpr int most_looks_in_vain = 50;

}  // namespace

class Post::Slip {
 public:
  Slip(const Wire::Parcel& parcel, Ending end)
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

Post::~Post() {
  close("the group was destroyed");
  if (postman_.joinable()) postman_.join();
}

std::shared_ptr<Post::Slip> Post::start(Wire::Parcel parcel, Ending ending) {
  auto slip = std::make_shared<Slip>(parcel, std::move(ending));
  parcel.tag += first_tag;
  {
    const std::scoped_lock lock(mutex_);
    if (!closure_.empty()) throw Error(closure_);
    slip->transfer = wire_.start(parcel);
    pending_.push_back(slip);
  }
  if (!advance()) return slip;
  const std::scoped_lock lock(mutex_);
  if (!postman_.joinable()) postman_ = std::thread(&Post::keep_going, this);
  has_work_.notify_one();
  return slip;
}

bool Post::has_ended(Slip& slip, bool looks_for_peer) const try {
  const bool is_gone = looks_for_peer && watch_.is_gone(slip.peer) && ++slip.looks_in_vain > most_looks_in_vain;
  if (slip.transfer->is_done()) {
    slip.peer = slip.transfer->peer;
    return true;
  }
  if (is_gone) slip.failure = name_ranks({slip.peer}) + " has died or left the group";
  return is_gone;
} catch (const std::exception& error) {
  slip.failure = error.what();
  return true;
}

bool Post::advance() {
  Slips ended;
  std::unique_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  const bool looks_for_peers = now > next_look_;
  if (looks_for_peers) next_look_ = now + between_looks_for_peers;
  for (auto next = pending_.begin(); next != pending_.end();) {
    const auto slip = next++;
    if (!closure_.empty()) (*slip)->failure = closure_;
    if (closure_.empty() && !has_ended(**slip, looks_for_peers)) continue;
    (*slip)->transfer.reset();
    ended.splice(ended.end(), pending_, slip);
  }
  const bool has_more = !pending_.empty();
  lock.unlock();
  for (const std::shared_ptr<Slip>& slip : ended) {
    slip->is_over = true;
    std::exchange(slip->ending, {})(slip->peer, slip->failure);
  }
  return has_more;
}

void Post::await(const Slip& slip, Patience patience) {
  const auto start = std::chrono::steady_clock::now();
  const int peer = slip.wanted_peer;
  ++waiters_;
  Waiter(waiting_).until([&] {
    if (!slip.is_over) advance();
    return slip.is_over || std::chrono::duration_cast<Patience>(std::chrono::steady_clock::now() - start) > patience;
  });
  --waiters_;
  if (slip.is_over) return;
  close((peer == any_rank ? "no rank has sent"
                          : name_ranks({peer}) + (slip.is_sent ? " has not received" : " has not sent")) +
        " a message within " + format_seconds(std::chrono::duration<double>(patience).count()));
}

void Post::close(const std::string& cause) {
  {
    const std::scoped_lock lock(mutex_);
    if (closure_.empty()) closure_ = cause;
    has_work_.notify_one();
  }
  advance();
}

void Post::keep_going() {
  for (std::unique_lock lock(mutex_); closure_.empty(); lock.lock()) {
    has_work_.wait(lock, [&] { return !pending_.empty() || !closure_.empty(); });
    lock.unlock();
    std::this_thread::sleep_for(postmans_delay);
    Waiter({.crowded = true}).until([&] { return waiters_ > 0 || !advance(); });
  }
}

}  // namespace tutti
