#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "memory/handover.hpp"
#include "memory/lazy_mapping.hpp"
#include "memory/segment.hpp"

namespace tutti {

class Heap;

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
  Heap* allocator = nullptr;
};

/// Empty if `heap` is null.
OfferedHeap offer_heap(Heap* heap);

/// How to reach the memory of one rank.
struct PeerMemory {
  const LazyMapping* heap = nullptr;  ///< null if that heap has the same addresses in this process
  std::uintptr_t heap_start = 0;      ///< in the peer
  pid_t process = 0;

  /// What to add to an address in the first `end` bytes of the peer's heap, to get that byte in this process.
  std::ptrdiff_t heap_shift(std::size_t end) const {
    return heap != nullptr ? static_cast<std::ptrdiff_t>(reinterpret_cast<std::uintptr_t>(heap->open(end)) - heap_start)
                           : 0;
  }

  /// Copy by cross-memory attach (CMA). `remote` is an address in the peer. False if the kernel refuses.
  bool read(void* local, const void* remote, std::size_t bytes) const;
  bool write(void* remote, const void* local, std::size_t bytes) const;
};

/// What a rank tells the other ranks of its node, so that they can access its memory.
struct PeerInfo {
  FileOffer file;
  AddressRange heap;
  std::size_t allowance_bytes;
  ino_t pid_namespace;
  const void* own_pid;  ///< a word to test CMA on
  bool is_under_memcheck;
};

/// Valgrind's memcheck does not see what other processes write, and would take received bytes for undefined.
bool is_under_memcheck();

PeerInfo own_peer_info(const OfferedHeap& heap);

/// One rank's access to the memory of its node's ranks.
struct Peers {
  bool has_heaps = false;
  bool has_cma = false;
  AddressRange visible_heap;  ///< the part of this rank's heap that the others map
  std::vector<PeerMemory> memory;
  std::list<LazyMapping> mappings;
};

/// Maps every rank's heap or none, and tests whether CMA works if `try_cma`.
Peers reach_peers(const std::vector<PeerInfo>& all, int rank, bool try_cma);

}  // namespace tutti
