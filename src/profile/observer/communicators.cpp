#include "profile/observer/communicators.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "base/serialization.hpp"
#include "check/signature.hpp"
#include "mpi/runtime/runtime.hpp"
#include "native/bootstrap.hpp"
#include "native/merging.hpp"
#include "profile/observer/timed_exchange.hpp"

namespace tutti::mpi {
namespace {

// These bound what communicators that are gone leave behind.
constexpr std::size_t most_groups = 4096;
constexpr std::size_t most_leftover_words = 64 * kib;

/// The maxima of what some of a communicator's ranks have offered.
struct Pooled {
  std::int64_t members = 0;
  std::int64_t ranks = 0;
  std::vector<std::int64_t> words;

  bool is_complete() const { return ranks == members; }
};

using Pools = std::map<std::uint64_t, Pooled>;

/// Gives each rank the complete pools of those that it has entered. A pool climbs only until it is complete.
void complete_pools(CommHandle world, Pools& pools) {
  std::map<int, std::vector<std::uint64_t>> names_from;
  const auto for_each_in = [](std::span<const std::byte> message, auto use) {
    for (std::pair<std::uint64_t, Pooled> entry; !message.empty(); use(entry.first, entry.second))
      take(message, entry.first, entry.second.members, entry.second.ranks, entry.second.words);
  };
  const auto encode = [&](const std::vector<std::uint64_t>& names, bool complete) {
    std::vector<std::byte> message;
    for (const std::uint64_t name : names) {
      if (const Pooled& pooled = pools[name]; pooled.is_complete() == complete)
        append(message, name, pooled.members, pooled.ranks, pooled.words);
    }
    return message;
  };
  const auto encode_up = [&](int) {
    std::vector<std::uint64_t> names;
    for (const auto& [name, pooled] : pools) names.push_back(name);
    return encode(names, false);
  };
  merge_up(world, encode_up, [&](int child, std::span<const std::byte> message) {
    for_each_in(message, [&](std::uint64_t name, const Pooled& more) {
      names_from[child].push_back(name);
      Pooled& pooled = pools[name];
      pooled.members = more.members;
      pooled.ranks += more.ranks;
      pooled.words.resize(more.words.size(), INT64_MIN);
      std::ranges::transform(pooled.words, more.words, pooled.words.begin(), std::ranges::max);
    });
  });
  spread_down(
      world, [&](int child) { return encode(names_from[child], true); },
      [&](int, std::span<const std::byte> message) {
        for_each_in(message, [&](std::uint64_t name, const Pooled& whole) { pools[name] = whole; });
      });
}

}  // namespace

ProfiledComms::ProfiledComms(Communicators& communicators, CommHandle world, const NodeGroup& node,
                             std::int64_t clock_offset, bool has_threads)
    : communicators_(communicators),
      world_(world),
      node_(node),
      clock_offset_(clock_offset),
      has_threads_(has_threads),
      start_(profile::Moment::now(clock_offset)),
      nanoseconds_per_tick_(profile::nanoseconds_per_tick()) {
  require(native.Comm_group(world, &job_), "MPI_Comm_group");
  communicators.before_forgetting = [this](CommHandle handle) { retire(handle, false); };
}

ProfiledComm* ProfiledComms::admit(CommHandle handle, Communicator& communicator) {
  const Communicator::Sizes& sizes = communicator.sizes;
  ProfiledComm made{&communicator,
                    sizes.rank,
                    sizes.size,
                    sizes.remote_size == 0,
                    Addresses(handle, node_),
                    communicator.refusal == Refusal::none};
  return registry_.insert(handle, std::move(made)).first;
}

void ProfiledComms::survey(ProfiledComm& profiled, CommHandle handle) {
  profiled.knows_members = true;
  // The messages of an exchange tell only its members, so those of two threads on like communicators would cross.
  profiled.may_exchange = !has_threads_ || handle == abi.comm_world;
  const Communicator& communicator = *profiled.communicator;
  std::vector<int> members = ranks_in(job_, handle);
  if (members.size() == 1 || std::ranges::count(members, abi.undefined) > 0) return;
  profiled.spans_nodes = !is_within(handle, communicator.sizes.size, node_.handle);
  const std::uint64_t digest = std::accumulate(members.begin(), members.end(), std::uint64_t{0}, check::combine);
  profiled.arrivals.emplace(std::move(members), communicator.sizes.rank, start_);
  profiled.clock_offset = clock_offset_;
  profiled.history = digest;
  const std::scoped_lock lock(mutex_);
  if (counts_by_members_.size() == most_groups && !counts_by_members_.contains(digest)) return;
  profiled.name = check::combine(digest, ++counts_by_members_[digest]);
  named_.insert(handle);
}

void ProfiledComms::compare(ProfiledComm& profiled, profile::Ticks last_call, profile::Tally& tally) try {
  profile::Arrivals& arrivals = *profiled.arrivals;
  // Ranks leave a long call at different times.
  const std::chrono::nanoseconds patience =
      std::chrono::seconds(1) +
      std::chrono::nanoseconds(std::llround(static_cast<double>(last_call) * nanoseconds_per_tick_));
  profiled.history = check::combine(profiled.history, arrivals.calls());
  const TimedExchange exchange(world_, arrivals.members(), profiled.rank, profiled.history, patience);
  const auto maximize = [&](std::span<std::int64_t> values) { exchange.maximize(values); };
  // Most batches of a tight loop end here.
  std::int64_t has_waits = profiled.spans_nodes || arrivals.has_long_call(nanoseconds_per_tick_);
  if (!profiled.spans_nodes) maximize({&has_waits, 1});
  if (has_waits == 0) return arrivals.settle_without_waits(tally);
  if (profiled.spans_nodes)
    profiled.clock_offset = profile::agree_on_offset(maximize, profiled.rank == 0, profiled.clock_offset);
  maximize(arrivals.offer(profile::Moment::now(profiled.clock_offset)));
  arrivals.settle(tally);
} catch (const TimedExchange::Missed&) {
  compares_.store(false, std::memory_order_relaxed);
}

void ProfiledComms::retire(CommHandle handle, bool has_room) {
  if (ProfiledComm* profiled = registry_.find(handle); profiled != nullptr && profiled->name != 0) {
    const std::scoped_lock lock(mutex_);
    named_.erase(handle);
    profile::Arrivals& arrivals = *profiled->arrivals;
    const std::size_t words = 8 * arrivals.kept() + arrivals.members().size() + 32;
    if (arrivals.kept() > 0 && (has_room || leftover_words_ + words <= most_leftover_words)) {
      leftover_words_ += words;
      const std::uint64_t name = check::combine(check::combine(profiled->name, profiled->history), arrivals.calls());
      leftovers_.push_back({std::move(arrivals), name, profiled->spans_nodes});
    }
  }
  registry_.erase(handle);
}

void ProfiledComms::close(profile::Tally& tally) {
  communicators_.before_forgetting = nullptr;
  while (!named_.empty()) retire(*named_.begin(), true);
  NativeBootstrap world(world_);
  const std::int64_t far_offset = profile::agree_on_offset(
      [&](std::span<std::int64_t> values) { world.maximize(values); }, world.rank() == 0, clock_offset_);

  std::vector<std::span<std::int64_t>> offers;
  Pools pools;
  for (Leftover& leftover : leftovers_) {
    const auto offer = leftover.arrivals.offer(profile::Moment::now(leftover.spans_nodes ? far_offset : clock_offset_));
    pools[leftover.name] = {std::ssize(leftover.arrivals.members()), 1, {offer.begin(), offer.end()}};
    offers.push_back(offer);
  }
  complete_pools(world_, pools);
  for (std::size_t i = 0; i < leftovers_.size(); ++i) {
    profile::Arrivals& arrivals = leftovers_[i].arrivals;
    const Pooled& pooled = pools[leftovers_[i].name];
    if (!pooled.is_complete() || pooled.words.size() != offers[i].size()) continue;
    std::ranges::copy(pooled.words, offers[i].begin());
    arrivals.settle(tally);
  }
  native.Group_free(&job_);
}

}  // namespace tutti::mpi
