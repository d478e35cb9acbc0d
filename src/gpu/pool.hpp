#pragma once

#include <list>
#include <memory>
#include <mutex>

#include "gpu/driver.hpp"

namespace tutti::gpu {

/// Memory that goes back to its pool with its last owner.
using Block = std::shared_ptr<std::byte>;

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// Keeps blocks for reuse, since the driver takes long to allocate a block and stalls the GPU to free it. Thread-safe.
class Pool {
 public:
  Pool(Queue& queue, Space space, std::size_t most_idle_bytes)
      : queue_(queue), space_(space), most_idle_bytes_(most_idle_bytes) {}

  /// Throws std::bad_alloc.
  Block take(std::size_t bytes);

 private:
  struct Idle {
    Address address;
    std::size_t bytes;
  };

  Address reuse(std::size_t bytes);
  void put_back(Idle block);
  void trim(std::size_t most_bytes);

  Queue& queue_;
  Space space_;
  std::size_t most_idle_bytes_;
  std::mutex mutex_;
  std::list<Idle> idle_;  ///< the most recently used first
  std::size_t idle_bytes_ = 0;
};

}  // namespace tutti::gpu
