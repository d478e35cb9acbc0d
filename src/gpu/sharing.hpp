#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "gpu/driver.hpp"

// CUDA IPC. Freeing an allocation that another process has open is undefined, and the driver tells nobody when the
// program frees one. So only a peer's ScratchBlock stays open. An allocation of the program's is opened for one call.

namespace tutti::gpu {

class Gpu;

/// What another process needs to reach some memory of a context.
struct Offer {
  Handle scratch{};
  Handle allocation{};
  std::uint64_t process = 0;  ///< a random key
  std::uint64_t context_id = 0;
  BusId bus_id{};
  bool is_programs = false;  ///< the memory is in `allocation`, and not in the scratch block
};

/// Holds a peer's allocation open, and points to the allocation's address in this process.
using View = std::shared_ptr<const Address>;

/// The peers' allocations that one context opens. Thread-safe.
class Views {
 public:
  Views(Driver& driver, Queue& queue, Gpu& gpu) : driver_(driver), queue_(queue), gpu_(gpu) {}

  /// Null if this GPU cannot reach the memory. The first failure is reported. Throws Error.
  View open(const Offer& offer);

  /// What opening and closing an allocation has taken of late.
  double seconds_to_open() const { return seconds_to_open_; }

 private:
  struct Peer {
    std::uint64_t context_id = 0;
    bool is_linked = false;
    View scratch;
    unsigned pause = 0;  ///< offers to turn down after the next failure
    unsigned pause_left = 0;
  };

  View scratch_of(const Offer& offer);
  View open_handle(const Handle& handle, const BusId& owner);
  bool keeps_pattern(Address scratch);
  void report(const BusId& owner, const std::string& cause);

  Driver& driver_;
  Queue& queue_;
  Gpu& gpu_;
  std::mutex mutex_;
  std::map<std::pair<std::uint64_t, BusId>, Peer> peers_;
  std::atomic<double> seconds_to_open_ = 500e-6;
  std::atomic<bool> has_reported_ = false;
};

}  // namespace tutti::gpu
