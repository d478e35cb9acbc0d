#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "regions/homes.hpp"

namespace tutti::regions {

/// The pages and slots that one rank gives out. Any rank returns them, through a queue in this one's control words.
/// Thread-safe.
class Partition {
 public:
  Partition(const Geometry& geometry, int rank, Homes& homes);

  /// A slot that no thread uses.
  std::optional<std::uint32_t> take_slot();

  /// An extent with as many of the wanted pages as can be had, and at least `least`.
  std::optional<Extent> take(std::uint32_t least, std::uint32_t wanted);

  /// The same, right behind an extent and as part of it. Returns the number of pages added, which may be 0.
  std::uint32_t extend(Extent extent, std::uint32_t least, std::uint32_t wanted);

  /// These two take those of any rank.
  void give_back(Extent extent);
  void give_back_slot(std::uint32_t slot);

 private:
  void enqueue(int home, std::uint64_t item);
  void collect();
  void add_free(Extent extent);
  void remove_free(Extent extent);
  Extent split_off(Extent free, std::uint32_t wanted);

  Geometry geometry_;
  int rank_;
  Homes& homes_;
  std::mutex mutex_;
  std::map<std::uint32_t, std::uint32_t> free_by_place_;
  std::set<std::pair<std::uint32_t, std::uint32_t>> free_by_length_;
  std::size_t extents_ = 0;  ///< that are given out
  std::uint32_t touched_slots_ = 0;
  std::deque<std::uint32_t> returned_slots_;
  std::uint64_t queue_head_ = 0;
};

}  // namespace tutti::regions
