#include "mpi/face/heap.hpp"

#include <dlfcn.h>

#include <cstring>
#include <mutex>
#include <new>
#include <unordered_set>

#include "allocator/shared_heap.hpp"
#include "base/log.hpp"
#include "mpi/face/host_bootstrap.hpp"
#include "mpi/face/serve.hpp"

namespace tutti::mpi {
namespace {

/// The blocks that the program has from Tutti. Their address does not tell, since the host's come from `malloc`, and
/// so perhaps from the same heap.
struct Loans {
  Heap& heap;
  std::mutex mutex;
  std::unordered_set<void*> blocks;
};

/// Null unless MPI_Alloc_mem uses the heap.
Loans* loans = nullptr;

void explain(bool library_is_loaded) {
  if (HostBootstrap(MPI_COMM_WORLD).rank() != 0) return;
  say(library_is_loaded ? "the shared heap cannot serve malloc, since the program has its own allocator, closed the "
                          "heap's descriptor, or meets a limit that `tutti info` shows; use MPI_Alloc_mem for buffers"
                        : "TUTTI_SHARED_HEAP is on, but libtutti-heap.so is not loaded; add it to LD_PRELOAD beside "
                          "libtutti.so, or use `tutti exec --shared-heap`");
}

Heap* choose_heap(const Settings& settings) {
  const auto ask = reinterpret_cast<decltype(&tutti_shared_heap)>(dlsym(RTLD_DEFAULT, "tutti_shared_heap"));
  dlerror();  // the program must not find the text of a failed lookup of ours
  Heap* heap = ask != nullptr ? ask() : nullptr;
  const bool is_wanted = settings.shared_heap || heap != nullptr;
  if (heap == nullptr || heap->descriptor() < 0) {
    if (settings.shared_heap) explain(ask != nullptr);
    heap =
        Heap::create(Heap::allowed_capacity_bytes(settings.heap_bytes),
                     is_wanted || settings.p2p ? Heap::cache_bytes : Admission::cap_bytes + Admission::cap_bytes / 8);
  }
  if (heap != nullptr && is_wanted) loans = new Loans{*heap};
  return heap;
}

}  // namespace

Heap* process_heap(const Settings& settings) {
  static Heap* const heap = choose_heap(settings);
  return heap;
}

bool is_heap_shared_with_program() { return loans != nullptr; }

int allocate_memory(MPI_Aint bytes, MPI_Info info, void* result) noexcept {
  if (runtime == nullptr || loans == nullptr || bytes <= 0 || info == MPI_Info{} || result == nullptr) return declined;
  if (info != host.null_info) {
    int keys = 0;
    // On a bad handle the host has called the error handler, which must not happen twice.
    if (const int code = host.Info_get_nkeys(info, &keys); code != MPI_SUCCESS) return code;
    if (keys != 0) return declined;
  }
  void* block = loans->heap.allocate(bytes);
  if (block == nullptr) return declined;
  try {
    const std::lock_guard lock(loans->mutex);
    loans->blocks.insert(block);
  } catch (const std::bad_alloc&) {
    loans->heap.release(block);
    return declined;
  }
  std::memcpy(result, static_cast<void*>(&block), sizeof block);
  return MPI_SUCCESS;
}

bool free_memory(void* block) noexcept {
  if (loans == nullptr || !loans->heap.contains(block)) return false;
  if (const std::lock_guard lock(loans->mutex); loans->blocks.erase(block) == 0) return false;
  loans->heap.release(block);
  return true;
}

}  // namespace tutti::mpi
