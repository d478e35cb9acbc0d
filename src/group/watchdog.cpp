#include "group/watchdog.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/arithmetic.hpp"
#include "base/assert.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "kernels/reduction.hpp"

namespace tutti {
namespace {

using namespace std::chrono_literals;

constexpr auto check_period = 20ms;
/// The store is read less often than shared memory, since one server answers all ranks.
constexpr auto store_check_period = 500ms;
/// After a timeout, the other ranks get this long to record in the store that they wait too, and then to publish a
/// cause.
constexpr auto grace = 1500ms;
constexpr std::uint64_t remembered_calls = 128;
const std::string cause_key = "cause";

struct PackedCall {
  std::uint64_t collective : 5;
  std::uint64_t root : 12;
  std::uint64_t reduction_kind : Reduction::kind_bits;
  std::uint64_t block_bytes : 38;
};
static_assert(collective_count <= 1 << 5);

struct flock lock_on(int local_rank) {
  return {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = local_rank, .l_len = 1};
}

std::string waiting_key(int rank) { return "waiting/" + std::to_string(rank); }

}  // namespace

struct alignas(2 * line_bytes) Watchdog::RankState {
  std::atomic<std::uint64_t> begun;
  std::atomic<std::uint64_t> ended;
  /// The latest packed calls, indexed by call number modulo the size. No root runs that far ahead of its readers.
  std::array<std::atomic<std::uint64_t>, remembered_calls> calls;
  alignas(2 * line_bytes) std::atomic<bool> has_failed;
  std::array<char, 480> cause;
};

std::size_t Watchdog::bytes_for(int ranks) { return ranks * sizeof(RankState); }

Watchdog::Watchdog(const Segment& memory, std::vector<int> node_ranks, int local_rank, OptionalStore* store)
    : states_(reinterpret_cast<RankState*>(memory.data())),
      descriptor_(memory.descriptor()),
      node_ranks_(std::move(node_ranks)),
      local_rank_(local_rank),
      store_(store) {
  if (struct flock lock = lock_on(local_rank); fcntl(descriptor_, F_SETLK, &lock) != 0)
    throw_errno("cannot lock the group's shared memory");
}

bool Watchdog::is_gone(int rank) const {
  const auto local_rank = narrow<int>(std::ranges::find(node_ranks_, rank) - node_ranks_.begin());
  struct flock lock = lock_on(local_rank);
  return local_rank != local_rank_ && local_rank < std::ssize(node_ranks_) && fcntl(descriptor_, F_GETLK, &lock) == 0 &&
         lock.l_type == F_UNLCK;
}

void Watchdog::begin(const CallShape& call, int root, std::uint16_t reduction_kind, Timeout timeout) {
  // A peer that has failed in this call may still advertise buffers that it has since reused, so the call must not
  // start.
  for (std::size_t local_rank = 0; local_rank < node_ranks_.size() && failure_.empty(); ++local_rank) {
    const RankState& state = states_[local_rank];
    if (state.has_failed.load(std::memory_order_acquire) && state.ended.load() <= number_) fail(state.cause.data());
  }
  if (!failure_.empty()) throw Error(failure_);
  call_ = call;
  packed_call_ = std::bit_cast<std::uint64_t>(
      PackedCall{index_of(call.collective), static_cast<std::uint64_t>(root), reduction_kind, call.block_bytes});
  timeout_ = timeout;
  first_check_.reset();
  states_[local_rank_].calls[++number_ % remembered_calls].store(packed_call_, std::memory_order_release);
  states_[local_rank_].begun.store(number_, std::memory_order_release);
}

void Watchdog::end() { states_[local_rank_].ended.store(number_, std::memory_order_release); }

void Watchdog::check() {
  if (is_aborted_) throw Error("the group was aborted on rank " + std::to_string(node_ranks_[local_rank_]));
  const Clock::time_point now = Clock::now();
  if (!first_check_) {
    first_check_ = now;
    next_check_ = now + check_period;
    next_store_check_ = now + store_check_period;
  }
  if (now < next_check_) return;
  next_check_ = now + check_period;
  // In milliseconds, since a long timeout would overflow the clock's own unit.
  const Timeout overdue = std::chrono::duration_cast<Timeout>(now - *first_check_) - timeout_;
  check_node(overdue > 0ms);
  if (store_ == nullptr && overdue > 0ms)
    throw Error("all ranks have come to " + describe_timeout() + ", but it did not end");
  if (store_ == nullptr || now < next_store_check_) return;
  next_store_check_ = now + store_check_period;
  check_other_nodes(std::max(overdue, 0ms));
}

std::string Watchdog::describe_timeout() const {
  return describe(call_) + " within " + format_seconds(std::chrono::duration<double>(timeout_).count());
}

void Watchdog::compare_calls(std::size_t local_rank) const {
  const RankState& state = states_[local_rank];
  if (state.begun.load() < number_) return;
  const std::uint64_t call = state.calls[number_ % remembered_calls].load();
  if (state.begun.load() + 1 < number_ + remembered_calls) compare_call(node_ranks_[local_rank], call);
}

void Watchdog::compare_call(int rank, std::uint64_t call) const {
  if (call == packed_call_) return;
  const auto packed = std::bit_cast<PackedCall>(call);
  const CallShape other{static_cast<Collective>(packed.collective), packed.block_bytes};
  const std::string detail = packed.root != std::bit_cast<PackedCall>(packed_call_).root ? "root" : "type or operator";
  const std::string own_rank = name_ranks({node_ranks_[local_rank_]});
  throw Error(name_ranks({rank}) + " has called " + describe(other) +
              (other == call_ ? " with another " + detail + " than " + own_rank
                              : " where " + own_rank + " has called " + describe(call_)));
}

void Watchdog::check_node(bool is_overdue) const {
  std::vector<int> missing;
  for (std::size_t local_rank = 0; local_rank < node_ranks_.size(); ++local_rank) {
    const RankState& state = states_[local_rank];
    const int rank = node_ranks_[local_rank];
    // A rank that has finished this call may exit.
    const auto has_done_its_part = [&] { return state.ended.load(std::memory_order_acquire) >= number_; };
    compare_calls(local_rank);
    if (has_done_its_part()) continue;
    const bool has_gone = is_gone(rank);
    if (state.has_failed.load(std::memory_order_acquire)) throw Error(state.cause.data());
    if (has_gone && !has_done_its_part()) throw Error(name_ranks({rank}) + " has died or left the group");
    if (state.begun.load(std::memory_order_acquire) < number_) missing.push_back(rank);
  }
  if (is_overdue && !missing.empty()) throw Error(name_ranks(missing) + " did not come to " + describe_timeout());
}

void Watchdog::check_other_nodes(Clock::duration overdue) {
  if (const std::optional<std::string> cause = published_cause()) throw Error(*cause);
  if (overdue == 0ms) return;
  std::vector<int> silent = transport->pending_peers();
  store_->set(waiting_key(node_ranks_[local_rank_]), "yes");
  std::erase_if(silent, [&](int rank) { return store_->find(waiting_key(rank)).has_value(); });
  if (overdue > grace && !silent.empty()) {
    throw Error(name_ranks(silent) + (store_->is_gone() ? " or a rank awaited there" : "") + " did not come to " +
                describe_timeout());
  }
  if (overdue > 3 * grace)
    throw Error("the ranks wait for each other in " + describe_timeout() + "; check that all make the same calls");
}

std::optional<std::string> Watchdog::published_cause() const {
  return store_ != nullptr ? store_->find(cause_key) : std::nullopt;
}

std::string Watchdog::fail(const std::string& cause) {
  if (!failure_.empty()) return failure_;
  // A published cause comes first: this rank's error may only be a connection that the failed rank has closed.
  const std::optional<std::string> earlier = published_cause();
  failure_ = earlier.value_or(cause);
  RankState& state = states_[local_rank_];
  failure_.copy(state.cause.data(), state.cause.size() - 1);
  state.has_failed.store(true, std::memory_order_release);
  if (store_ != nullptr && !earlier) store_->set(cause_key, failure_);
  return failure_;
}

}  // namespace tutti
