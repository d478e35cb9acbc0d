#include "memory/peers.hpp"

#include <link.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "memory/heap.hpp"

namespace tutti {
namespace {

/// An eighth of the addresses of a 64-bit Linux process.
constexpr std::size_t all_heaps_bytes = std::size_t{1} << 44;

/// 0 if unknown.
ino_t pid_namespace() {
  struct stat file {};
  return stat("/proc/self/ns/pid", &file) == 0 ? file.st_ino : 0;
}

/// The kernel copies less than 2 GiB at a time.
bool copy_all(decltype(&process_vm_readv) copy, pid_t process, const void* local, const void* remote,
              std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const iovec here{shifted(local, done), bytes - done};
    const iovec there{shifted(remote, done), bytes - done};
    const ssize_t copied = copy(process, &here, 1, &there, 1, 0);
    if (copied <= 0) return false;
    done += copied;
  }
  return true;
}

bool map_heaps(Peers& peers, const std::vector<PeerInfo>& all, int rank) try {
  std::size_t most_bytes = all_heaps_bytes;
  for (const PeerInfo& peer : all) most_bytes = std::min(most_bytes, peer.allowance_bytes);
  most_bytes = round_down(most_bytes / all.size(), mib);
  peers.visible_heap = {all[rank].heap.start, std::min(all[rank].heap.bytes, most_bytes)};

  for (std::size_t peer = 0; peer < all.size(); ++peer) {
    if (peer == static_cast<std::size_t>(rank)) continue;
    const Descriptor file = open_through_proc(all[peer].file);
    if (!file) return false;
    peers.memory[peer].heap = &peers.mappings.emplace_back(file, 0, std::min(all[peer].heap.bytes, most_bytes));
    peers.memory[peer].heap_start = all[peer].heap.start;
  }
  return true;
} catch (const Error&) {
  return false;
}

bool cma_works(const Peers& peers, const std::vector<PeerInfo>& all, int rank) {
  // In another PID namespace a peer's process id names an unrelated process.
  const ino_t own = all[rank].pid_namespace;
  if (own == 0 || std::any_of(all.begin(), all.end(), [&](auto& peer) { return peer.pid_namespace != own; }))
    return false;
  if (std::ranges::any_of(all, &PeerInfo::is_under_memcheck)) return false;
  const std::size_t next = (rank + 1) % all.size();
  pid_t found = 0;
  return peers.memory[next].read(&found, all[next].own_pid, sizeof found) && found == all[next].file.process;
}

}  // namespace

bool PeerMemory::read(void* local, const void* remote, std::size_t bytes) const {
  return copy_all(process_vm_readv, process, local, remote, bytes);
}

bool PeerMemory::write(void* remote, const void* local, std::size_t bytes) const {
  return copy_all(process_vm_writev, process, local, remote, bytes);
}

OfferedHeap offer_heap(Heap* heap) {
  if (heap == nullptr) return {};
  return {{reinterpret_cast<std::uintptr_t>(heap->base()), heap->capacity_bytes()}, heap->descriptor(), heap};
}

bool is_under_memcheck() {
  const auto is_its_library = [](dl_phdr_info* object, std::size_t, void*) {
    return std::strstr(object->dlpi_name, "/vgpreload_memcheck") != nullptr ? 1 : 0;
  };
  return dl_iterate_phdr(is_its_library, nullptr) != 0;
}

PeerInfo own_peer_info(const OfferedHeap& heap) {
  static std::atomic<pid_t> own_pid;
  own_pid = getpid();
  return {offer_file(heap.descriptor), heap.range, address_allowance_bytes(), pid_namespace(), &own_pid,
          is_under_memcheck()};
}

Peers reach_peers(const std::vector<PeerInfo>& all, int rank, bool try_cma) {
  Peers peers;
  for (const PeerInfo& peer : all) peers.memory.push_back({.process = peer.file.process});
  peers.has_heaps = map_heaps(peers, all, rank);
  peers.has_cma = try_cma && cma_works(peers, all, rank);
  if (!peers.has_heaps) {
    peers.visible_heap = {};
    peers.mappings.clear();
    for (PeerMemory& peer : peers.memory) peer.heap = nullptr;
  }
  return peers;
}

}  // namespace tutti
