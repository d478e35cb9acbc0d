#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "gpu/counts.hpp"
#include "gpu/driver.hpp"

// CUDA IPC, with caches on both sides, since opening a handle takes as long as moving many megabytes. The driver gives
// a freed address to the next allocation, so an allocation is known by its id.

namespace tutti::gpu {

/// What another process needs to open an allocation.
struct Offer {
  Handle handle{};
  std::uint64_t owner = 0;  ///< a random key of the owning context
  std::uint64_t id = 0;
  std::uint64_t generation = 0;  ///< rises when an exported allocation has been freed
  bool is_fleeting = false;      ///< freed after this call, so peers should not keep it open
};

/// The allocations that one context has exported. Thread-safe.
class Offers {
 public:
  Offers(Driver& driver, Queue& queue);

  /// Empty if the driver cannot share the allocation.
  std::optional<Offer> offer(const Allocation& allocation);

 private:
  struct Entry {
    std::uint64_t id;
    Address base;
    Handle handle;
  };

  Driver& driver_;
  Queue& queue_;
  std::uint64_t owner_;
  std::mutex mutex_;
  std::list<Entry> entries_;  ///< the most recently used first
  std::uint64_t generation_ = 0;
  std::size_t last_checked_ = 0;
};

/// Holds a peer's allocation open, and points to the allocation's address in this process.
using View = std::shared_ptr<const Address>;

/// The peers' allocations that one context has opened. Thread-safe.
class Views {
 public:
  Views(Queue& queue, Counts& counts) : queue_(queue), counts_(counts) {}

  /// Null if this GPU cannot reach the allocation.
  View open(const Offer& offer);

 private:
  struct Entry {
    std::uint64_t id;
    View view;
  };

  struct Owner {
    std::uint64_t generation = 0;
    std::list<Entry> entries;  ///< the most recently used first
  };

  Queue& queue_;
  Counts& counts_;
  std::mutex mutex_;
  std::map<std::uint64_t, Owner> owners_;
};

}  // namespace tutti::gpu
