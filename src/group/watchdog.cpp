#include "group/watchdog.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"
#include "base/assert.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

using namespace std::chrono_literals;

constexpr auto between_looks = 20ms;
/// The store serves all ranks.
constexpr auto between_looks_abroad = 500ms;
/// How long a rank that is overdue gives the others to say that they wait too, and then to name a cause.
constexpr auto grace = 1500ms;
constexpr std::uint64_t remembered_calls = 128;
const std::string cause_key = "cause";

struct flock lock_on(int place) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
}

std::string waiting_key(int rank) { return "waiting/" + std::to_string(rank); }

}  // namespace

struct alignas(2 * line_bytes) Watchdog::Position {
  std::atomic<std::uint64_t> begun;
  std::atomic<std::uint64_t> ended;
  /// The latest ones, by their number. A root runs ahead of its readers by fewer.
  std::array<std::atomic<std::uint64_t>, remembered_calls> calls;
  alignas(2 * line_bytes) std::atomic<bool> has_failed;
  std::array<char, 480> cause;
};

std::size_t Watchdog::bytes_for(int ranks) { return ranks * sizeof(Position); }

Watchdog::Watchdog(const Segment& memory, std::vector<int> residents, int place, Store* store)
    : positions_(reinterpret_cast<Position*>(memory.data())),
      descriptor_(memory.descriptor()),
      residents_(std::move(residents)),
      place_(place),
      store_(store) {
  if (struct flock lock = lock_on(place); fcntl(descriptor_, F_SETLK, &lock) != 0)
    throw_errno("cannot lock the group's shared memory");
}

bool Watchdog::is_gone(int rank) const {
  const auto place = narrow<int>(std::ranges::find(residents_, rank) - residents_.begin());
  struct flock lock = lock_on(place);
  return place != place_ && place < std::ssize(residents_) && fcntl(descriptor_, F_GETLK, &lock) == 0 &&
         lock.l_type == F_UNLCK;
}

void Watchdog::begin(const CallShape& call, int root, Patience patience) {
  // A peer that has given up on this call may still show its buffers, and has since put them to other uses.
  for (std::size_t place = 0; place < residents_.size() && failure_.empty(); ++place) {
    const Position& position = positions_[place];
    if (position.has_failed.load(std::memory_order_acquire) && position.ended.load() <= number_)
      fail(position.cause.data());
  }
  if (!failure_.empty()) throw Error(failure_);
  call_ = call;
  packed_call_ = call.block_bytes << 20 | static_cast<std::uint64_t>(root & 0xfff) << 8 | index_of(call.collective);
  patience_ = patience;
  first_look_.reset();
  positions_[place_].calls[++number_ % remembered_calls].store(packed_call_, std::memory_order_release);
  positions_[place_].begun.store(number_, std::memory_order_release);
}

void Watchdog::end() { positions_[place_].ended.store(number_, std::memory_order_release); }

void Watchdog::look() {
  if (is_aborted_) throw Error("the group was aborted on rank " + std::to_string(residents_[place_]));
  const Clock::time_point now = Clock::now();
  if (!first_look_) {
    first_look_ = now;
    next_look_ = now + between_looks;
    next_look_abroad_ = now + between_looks_abroad;
  }
  if (now < next_look_) return;
  next_look_ = now + between_looks;
  // In milliseconds, since a patience may be too long for the clock's own unit.
  const Patience overdue = std::chrono::duration_cast<Patience>(now - *first_look_) - patience_;
  look_on_node(overdue > 0ms);
  if (store_ == nullptr && overdue > 0ms) throw Error("all ranks have come to " + waited() + ", but it did not end");
  if (store_ == nullptr || now < next_look_abroad_) return;
  next_look_abroad_ = now + between_looks_abroad;
  look_abroad(std::max(overdue, 0ms));
}

std::string Watchdog::waited() const {
  return describe(call_) + " within " + format_seconds(std::chrono::duration<double>(patience_).count());
}

void Watchdog::compare_calls(std::size_t place) const {
  const Position& position = positions_[place];
  if (position.begun.load() < number_) return;
  const std::uint64_t call = position.calls[number_ % remembered_calls].load();
  if (call == packed_call_ || position.begun.load() + 1 >= number_ + remembered_calls) return;
  const CallShape other{static_cast<Collective>(call & 0xff), call >> 20};
  const std::string own_rank = name_ranks({residents_[place_]});
  throw Error(name_ranks({residents_[place]}) + " has called " + describe(other) +
              (other == call_ ? " with another root than " + own_rank
                              : " where " + own_rank + " has called " + describe(call_)));
}

void Watchdog::look_on_node(bool is_overdue) const {
  std::vector<int> missing;
  for (std::size_t place = 0; place < residents_.size(); ++place) {
    const Position& position = positions_[place];
    const int rank = residents_[place];
    // One that has done its part may go.
    const auto has_done_its_part = [&] { return position.ended.load(std::memory_order_acquire) >= number_; };
    compare_calls(place);
    if (has_done_its_part()) continue;
    const bool has_gone = is_gone(rank);
    if (position.has_failed.load(std::memory_order_acquire)) throw Error(position.cause.data());
    if (has_gone && !has_done_its_part()) throw Error(name_ranks({rank}) + " has died or left the group");
    if (position.begun.load(std::memory_order_acquire) < number_) missing.push_back(rank);
  }
  if (is_overdue && !missing.empty()) throw Error(name_ranks(missing) + " did not come to " + waited());
}

void Watchdog::look_abroad(Clock::duration overdue) {
  if (const std::optional<std::string> cause = posted_cause()) throw Error(*cause);
  if (overdue == 0ms) return;
  std::vector<int> silent = transport->pending_peers();
  try {
    store_->post(waiting_key(residents_[place_]), "yes");
    std::erase_if(silent, [&](int rank) { return store_->has({waiting_key(rank)}); });
  } catch (const std::exception&) {
    // It has gone with the rank that kept it.
  }
  if (overdue > grace && !silent.empty()) throw Error(name_ranks(silent) + " did not come to " + waited());
  if (overdue > 3 * grace)
    throw Error("the ranks wait for each other in " + waited() + "; check that all make the same calls");
}

std::optional<std::string> Watchdog::posted_cause() const try {
  if (store_ == nullptr || !store_->has({cause_key})) return std::nullopt;
  return store_->read({cause_key}).front();
} catch (const std::exception&) {
  return std::nullopt;
}

std::string Watchdog::fail(const std::string& cause) {
  if (!failure_.empty()) return failure_;
  // A rank that has given up closes its connections, which is not the cause.
  const std::optional<std::string> earlier = posted_cause();
  failure_ = earlier.value_or(cause);
  Position& position = positions_[place_];
  failure_.copy(position.cause.data(), position.cause.size() - 1);
  position.has_failed.store(true, std::memory_order_release);
  try {
    if (store_ != nullptr && !earlier) store_->post(cause_key, failure_);
  } catch (const std::exception&) {
    // The other nodes then find out by themselves.
  }
  return failure_;
}

}  // namespace tutti
