#include "coll/select/node_map.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/assert.hpp"
#include "base/cpus.hpp"
#include "base/error.hpp"
#include "base/log.hpp"

namespace tutti {

struct alignas(line_bytes) NodeMap::Head {
  std::atomic<std::uint32_t> arrivals;
  std::atomic<int> first_process;
  std::atomic<bool> has_reader;
  std::atomic<bool> has_places;  ///< the places are filled in
};

struct NodeMap::RankInfo {
  int job_rank;
  std::size_t allowance_bytes;
  PeerInfo peer_info;
  CpuSet cpus;
  Place place;
};

struct NodeMap::Entry : RankInfo {
  SharedValue<std::uint64_t> table_offset;
  SharedValue<std::uint64_t> gpu_key;
};

namespace {

constexpr std::size_t most_local_ranks = 4096;
/// The arena follows the table in one file, at a multiple of any page size.
constexpr std::size_t table_unit_bytes = 64 * kib;

/// Memcheck would not see that a peer has overwritten undefined bytes in a ping-pong buffer.
bool has_migrating_lines() { return do_lines_migrate() && !is_under_memcheck(); }

template <class Entry, class RankInfo, class Value>
std::vector<Value> column(std::span<Entry> local_ranks, Value RankInfo::*field) {
  std::vector<Value> values;
  values.reserve(local_ranks.size());
  for (const RankInfo& local_rank : local_ranks) values.push_back(local_rank.*field);
  return values;
}

}  // namespace

NodeMap::NodeMap(Bootstrap& job, const OfferedHeap& heap, HandoverRoutes routes)
    : capacity_(std::min<std::size_t>(job.size(), most_local_ranks)),
      handover_(std::in_place, job, round_up(sizeof(Head) + capacity_ * sizeof(Entry), table_unit_bytes), routes),
      table_(handover_->take_segment()),
      heap_(heap.allocator) {
  const RankInfo own{job.rank(), segment_allowance_bytes(), own_peer_info(heap), allowed_cpus()};
  const std::uint32_t arrival = head().arrivals++;
  if (arrival >= capacity_) throw Error("a node has more than " + std::to_string(most_local_ranks) + " ranks");
  rank_ = narrow<int>(arrival);
  if (rank_ == 0) head().first_process = getpid();
  static_cast<RankInfo&>(local_ranks()[arrival]) = own;
}

NodeMap::Head& NodeMap::head() const { return *reinterpret_cast<Head*>(table_.data()); }

int NodeMap::first_process() const { return head().first_process; }

std::span<NodeMap::Entry> NodeMap::local_ranks() const {
  return {reinterpret_cast<Entry*>(&head() + 1), std::min<std::size_t>(head().arrivals, capacity_)};
}

void NodeMap::close(const Settings& settings) {
  handover_.reset();
  const int ranks = narrow<int>(local_ranks().size());
  std::size_t rows = std::min(settings.arena_bytes / Arena::row_bytes, Arena::most_rows);
  for (const RankInfo& local_rank : local_ranks()) {
    const std::size_t allowed_bytes = std::max(local_rank.allowance_bytes, table_.bytes()) - table_.bytes();
    rows = std::min(rows, allowed_bytes / ranks / Arena::row_bytes);
    if (Arena::bytes_for(ranks, rows) > allowed_bytes) --rows;
  }
  // Without an arena this rank has no segment to offer, so all its communicators go to the MPI.
  try {
    if (rows == 0) throw Error("a rank's limits leave no room for shared memory; raise `ulimit -v` or `-f`");
    arena_ = std::make_shared<Arena>(table_.extend(Arena::bytes_for(ranks, rows)), table_.bytes(), ranks, rows);
  } catch (const Error& error) {
    if (rows > 0 || rank_ == 0) say(std::string(error.what()) + "; running without Tutti");
  }
  table_.close_descriptor();
}

void NodeMap::survey() const {
  std::vector<Place> places(local_ranks().size());
  try {
    if (places.size() > 1) places = place_ranks(read_machine(), column(local_ranks(), &RankInfo::cpus));
  } catch (const Error&) {
    // Every algorithm is right wherever the ranks are, and `tutti info` tells what is missing.
  }
  for (std::size_t rank = 0; rank < places.size(); ++rank) local_ranks()[rank].place = places[rank];
  head().has_places = true;
}

std::vector<int> NodeMap::job_ranks() const { return column(local_ranks(), &RankInfo::job_rank); }

bool NodeMap::is_oversubscribed() const {
  const int size = narrow<int>(local_ranks().size());
  // The quota may be this rank's alone, as in a container per rank; yielding then costs little.
  if (!is_oversubscribed_)
    is_oversubscribed_ =
        tutti::is_oversubscribed(column(local_ranks(), &RankInfo::cpus), rank_) || cpu_quota().value_or(size) < size;
  return *is_oversubscribed_;
}

int NodeMap::count_users_of_gpu(std::uint64_t key) const {
  if (auto& own = local_ranks()[rank_].gpu_key; own.get() != key) own.set(key);
  return narrow<int>(std::ranges::count(local_ranks(), key, [](const Entry& entry) { return entry.gpu_key.get(); }));
}

const std::shared_ptr<const Peers>& NodeMap::peers(const Settings& settings) const {
  if (!peers_)
    peers_ = std::make_shared<Peers>(reach_peers(column(local_ranks(), &RankInfo::peer_info), rank_, settings.cma));
  return peers_;
}

std::unique_ptr<Rendezvous> NodeMap::open_rendezvous(const Settings& settings) const {
  NodeView::TableOffsets table_offsets;
  for (Entry& entry : local_ranks()) table_offsets.push_back(&entry.table_offset);
  auto rendezvous = std::make_unique<Rendezvous>(
      SharedHeaps(heap_, peers(settings)),
      Rendezvous::Options{rank_, table_offsets, settings.stores, is_oversubscribed(), has_migrating_lines(),
                          settings.shared_heap, has_fast_string_copies()});
  return rendezvous->is_open() ? std::move(rendezvous) : nullptr;
}

NodePosition NodeMap::take_position(const Settings& settings, void (*poll_mpi)()) const {
  const int size = narrow<int>(local_ranks().size());
  const bool oversubscribed = is_oversubscribed();
  if (!head().has_reader.exchange(true)) survey();
  Waiter({.oversubscribed = true, .poll_mpi = poll_mpi}).until([&] { return head().has_places.load(); });
  return {.rank = rank_,
          .size = size,
          .arena = arena_,
          .oversubscribed = oversubscribed,
          .yields = oversubscribed,
          .lines_migrate = has_migrating_lines(),
          .reports_mismatches = !settings.check,
          .places = column(local_ranks(), &RankInfo::place),
          .peers = peers(settings),
          .heap = heap_};
}

}  // namespace tutti
