#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/bootstrap.hpp"
#include "memory/segment.hpp"

namespace tutti {

/// A range of this process's addresses.
struct AddressRange {
  std::uintptr_t start = 0;
  std::size_t bytes = 0;

  bool holds(const void* data, std::size_t length) const {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(data) - start;
    return offset <= bytes && length <= bytes - offset;
  }
};

/// The heap that a rank offers its peers: a mapping of a whole file. It may be empty.
struct OfferedHeap {
  AddressRange range;
  int descriptor = -1;
};

/// How to reach the memory of one rank.
struct PeerMemory {
  std::ptrdiff_t heap_shift = 0;  ///< from an address in its heap to the same byte in this process
  pid_t process = 0;

  /// Copy through the kernel. `remote` is an address in the peer. False if the kernel refuses.
  bool read(void* local, const void* remote, std::size_t bytes) const;
  bool write(void* remote, const void* local, std::size_t bytes) const;
};

/// One rank's access to the memory of its node's ranks. The two switches are the same on all of them.
struct Peers {
  bool share_heaps = false;
  bool allow_cma = false;
  AddressRange visible_heap;  ///< the part of this rank's heap that all have mapped
  std::vector<PeerMemory> memory;
  std::vector<Segment> mappings;
};

/// Maps every rank's heap, and tries the kernel's copies if `try_cma`. What fails on any rank is off on all.
/// Collective.
Peers meet_peers(Bootstrap& node, const OfferedHeap& own, bool try_cma);

}  // namespace tutti
