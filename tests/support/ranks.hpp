#pragma once

#include <functional>

#include "base/bootstrap.hpp"
#include "coll/select/node_map.hpp"
#include "p2p/rendezvous/rendezvous.hpp"

// Runs a test's body once per rank, with no MPI.

namespace tutti::test {

void run_threads(int ranks, const std::function<void(Bootstrap&)>& body);

/// Each rank is a child process. A failure in one fails the test.
void run_processes(int ranks, const std::function<void(Bootstrap&)>& body);

/// Returns once all ranks have called it.
inline void meet(Bootstrap& group) { group.allgather(char{}); }

struct NodeShape {
  int ranks = 1;
  std::vector<Place> places;  ///< if given, selection takes the node to have a core for each rank
  bool heaps = false;         ///< all memory counts as shared heap
  bool cma = false;
  std::size_t segments_per_rank = 2;
  bool lines_migrate = false;
  Heap* heap = nullptr;  ///< if set, the one heap of all ranks, and the only memory that counts as shared
};

/// Places for ranks in a few sockets and caches of uneven size, in no order.
std::vector<Place> scattered_places(int ranks, std::uint32_t seed);

inline OfferedHeap offer_as_heap(const Segment& segment) {
  return {{reinterpret_cast<std::uintptr_t>(segment.data()), segment.bytes()}, segment.descriptor()};
}

/// One for the whole process, since a heap is never destroyed.
Heap* common_heap();

/// Goes through all of the set-up, as a binding would by its first collective.
NodePosition join_node(Bootstrap& job, const Settings& settings, const OfferedHeap& heap = {},
                       HandoverRoutes routes = {});

/// One in which each byte has one address.
std::shared_ptr<const Arena> make_arena(int ranks, std::size_t rows);

/// A node whose ranks are threads. They share one mapping of the arena, so that ThreadSanitizer sees their accesses.
class ThreadNode {
 public:
  explicit ThreadNode(const NodeShape& shape);
  NodePosition position(int rank) const;

  /// Once for each rank, on a node with a heap.
  std::unique_ptr<Rendezvous> open_rendezvous(int rank, bool lines_migrate, bool has_fast_string_copies = false);
  DescriptorTable& descriptor_table(int rank) const;

 private:
  NodePosition position_;
  std::vector<SharedValue<std::uint64_t>> table_offsets_;
};

/// Runs `body` on threads that each have an engine with these settings.
void run_engines(const NodeShape& shape, const Settings& settings,
                 const std::function<void(Engine&, Bootstrap&)>& body);

/// How many calls the algorithm has served in the teams that have ended.
std::uint64_t calls_of(Engine& engine, Collective collective, std::string_view algorithm);

}  // namespace tutti::test
