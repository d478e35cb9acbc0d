#include "mpi/face/profile/watches.hpp"

#include <cmath>
#include <map>
#include <numeric>

#include "base/serialization.hpp"
#include "mpi/face/host_bootstrap.hpp"
#include "mpi/face/profile/huddle.hpp"
#include "mpi/face/profile/merging.hpp"
#include "mpi/face/runtime.hpp"

namespace tutti::mpi {
namespace {

// These bound what communicators that are gone leave behind.
constexpr std::size_t most_groups = 4096;
constexpr std::size_t most_remnant_words = 64 * kib;

/// The maxima of what some of a communicator's ranks have offered.
struct Pooled {
  std::int64_t members = 0;
  std::int64_t ranks = 0;
  std::vector<std::int64_t> words;

  bool is_complete() const { return ranks == members; }
};

using Pools = std::map<std::uint64_t, Pooled>;

/// Gives each rank the complete pools of those that it has entered. A pool climbs only until it is complete.
void complete_pools(MPI_Comm world, Pools& pools) {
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

Watches::Watches(Communicators& communicators, MPI_Comm world, MPI_Group node, int node_rank, std::int64_t clock_offset,
                 bool has_threads)
    : communicators_(communicators),
      world_(world),
      node_(node),
      node_rank_(node_rank),
      clock_offset_(clock_offset),
      has_threads_(has_threads),
      start_(profile::Moment::now(clock_offset)),
      nanoseconds_per_tick_(profile::nanoseconds_per_tick()) {
  require(host.Comm_group(world, &job_), "MPI_Comm_group");
  communicators.before_forgetting = [this](MPI_Comm handle) { retire(handle, false); };
}

Watch* Watches::admit(MPI_Comm handle) {
  if (handle == host.null_comm || handle == MPI_Comm{}) return nullptr;
  Communicator* communicator = communicators_.find(handle);
  if (communicator == nullptr) throw InvalidHandle{};
  if (communicator->is_shared()) return nullptr;
  const bool is_on_node = communicator->refusal == Refusal::none;
  return registry_
      .insert(handle,
              {communicator, communicator->rank, communicator->size,
               communicator->refusal != Refusal::intercommunicator, Addresses(handle, node_, node_rank_), is_on_node})
      .first;
}

void Watches::survey(Watch& watch, MPI_Comm handle) {
  watch.is_surveyed = true;
  // The messages of a huddle tell only its members, so those of two threads on like communicators would cross.
  watch.may_huddle = !has_threads_ || handle == MPI_COMM_WORLD;
  const Communicator& communicator = *watch.communicator;
  std::vector<int> members = ranks_in(job_, handle);
  if (members.size() == 1 || std::ranges::count(members, MPI_UNDEFINED) > 0) return;
  watch.spans_nodes = !is_within(handle, communicator.size, node_);
  const std::uint64_t digest = std::accumulate(members.begin(), members.end(), std::uint64_t{0}, check::combine);
  watch.arrivals.emplace(std::move(members), communicator.rank, start_);
  watch.clock_offset = clock_offset_;
  watch.history = digest;
  const std::scoped_lock lock(mutex_);
  if (namesakes_.size() == most_groups && !namesakes_.contains(digest)) return;
  watch.name = check::combine(digest, ++namesakes_[digest]);
  named_.insert(handle);
}

void Watches::compare(Watch& watch, profile::Ticks last_call, profile::Tally& tally) try {
  profile::Arrivals& arrivals = *watch.arrivals;
  // Ranks leave a long call at different times.
  const std::chrono::nanoseconds patience =
      std::chrono::seconds(1) +
      std::chrono::nanoseconds(std::llround(static_cast<double>(last_call) * nanoseconds_per_tick_));
  watch.history = check::combine(watch.history, arrivals.calls());
  const Huddle huddle(world_, arrivals.members(), watch.rank, watch.history, patience);
  const auto maximize = [&](std::span<std::int64_t> values) { huddle.maximize(values); };
  // Most batches of a tight loop end here.
  std::int64_t has_waits = watch.spans_nodes || arrivals.has_long_call(nanoseconds_per_tick_);
  if (!watch.spans_nodes) maximize({&has_waits, 1});
  if (has_waits == 0) return arrivals.settle_without_waits(tally);
  if (watch.spans_nodes) watch.clock_offset = profile::agree_on_offset(maximize, watch.rank == 0, watch.clock_offset);
  maximize(arrivals.offer(profile::Moment::now(watch.clock_offset)));
  arrivals.settle(tally);
} catch (const Huddle::Missed&) {
  compares_.store(false, std::memory_order_relaxed);
}

void Watches::retire(MPI_Comm handle, bool has_room) {
  if (Watch* watch = registry_.find(handle); watch != nullptr && watch->name != 0) {
    const std::scoped_lock lock(mutex_);
    named_.erase(handle);
    profile::Arrivals& arrivals = *watch->arrivals;
    const std::size_t words = 8 * arrivals.kept() + arrivals.members().size() + 32;
    if (arrivals.kept() > 0 && (has_room || remnant_words_ + words <= most_remnant_words)) {
      remnant_words_ += words;
      const std::uint64_t name = check::combine(check::combine(watch->name, watch->history), arrivals.calls());
      remnants_.push_back({std::move(arrivals), name, watch->spans_nodes});
    }
  }
  registry_.erase(handle);
}

void Watches::close(profile::Tally& tally) {
  communicators_.before_forgetting = nullptr;
  while (!named_.empty()) retire(*named_.begin(), true);
  HostBootstrap world(world_);
  const std::int64_t far_offset = profile::agree_on_offset(
      [&](std::span<std::int64_t> values) { world.maximize(values); }, world.rank() == 0, clock_offset_);

  std::vector<std::span<std::int64_t>> offers;
  Pools pools;
  for (Remnant& remnant : remnants_) {
    const auto offer = remnant.arrivals.offer(profile::Moment::now(remnant.spans_nodes ? far_offset : clock_offset_));
    pools[remnant.name] = {std::ssize(remnant.arrivals.members()), 1, {offer.begin(), offer.end()}};
    offers.push_back(offer);
  }
  complete_pools(world_, pools);
  for (std::size_t i = 0; i < remnants_.size(); ++i) {
    profile::Arrivals& arrivals = remnants_[i].arrivals;
    const Pooled& pooled = pools[remnants_[i].name];
    if (!pooled.is_complete() || pooled.words.size() != offers[i].size()) continue;
    std::ranges::copy(pooled.words, offers[i].begin());
    arrivals.settle(tally);
  }
  host.Group_free(&job_);
}

}  // namespace tutti::mpi
