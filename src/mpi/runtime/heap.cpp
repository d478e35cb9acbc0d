#include "mpi/runtime/heap.hpp"

#include <dlfcn.h>

#include <cstring>
#include <mutex>
#include <new>
#include <unordered_set>

#include "base/log.hpp"
#include "coll/nbc/admission.hpp"
#include "memory/process_heap.hpp"
#include "memory/shared_heaps.hpp"
#include "native/bootstrap.hpp"

namespace tutti::mpi {
namespace {

/// The blocks that the program has from Tutti. Their address does not tell, since the MPI's come from `malloc`, and
/// so perhaps from the same heap.
struct SharedBlocks {
  Heap& heap;
  std::mutex mutex;
  std::unordered_set<void*> blocks;
};

/// Null unless MPI_Alloc_mem uses the heap.
SharedBlocks* shared_blocks = nullptr;

void explain(bool library_is_loaded) {
  if (NativeBootstrap(abi.comm_world).rank() != 0) return;
  say(library_is_loaded
          ? "the shared heap cannot serve malloc, since the program has its own allocator, closed the "
            "heap's descriptor, or meets a limit that `tutti info --all` shows; use MPI_Alloc_mem for buffers"
          : "the setting shared_heap (TUTTI_SHARED_HEAP) is on, but libtutti-heap.so is not loaded; add it to "
            "LD_PRELOAD beside "
            "libtutti.so, or use `tutti exec --shared-heap`");
}

/// The size of a heap that holds only Tutti's copies. Each other rank of the node may admit nonblocking calls up to the
/// cap, on a communicator of its own.
std::size_t bytes_for_copies() {
  constexpr int most_ranks = 128;
  return SharedHeaps::least_bytes + Admission::cap_bytes * std::min(NativeBootstrap(abi.comm_world).size(), most_ranks);
}

Heap* choose_heap(const Settings& settings) {
  const auto ask = reinterpret_cast<decltype(&tutti_shared_heap)>(dlsym(RTLD_DEFAULT, "tutti_shared_heap"));
  dlerror();  // the program must not find the text of a failed lookup of ours
  Heap* heap = ask != nullptr ? ask() : nullptr;
  const bool is_wanted = settings.shared_heap || heap != nullptr;
  if (heap == nullptr || heap->descriptor() < 0) {
    if (settings.shared_heap) explain(ask != nullptr);
    const std::size_t bytes = settings.heap_bytes != 0 || is_wanted ? settings.heap_bytes : bytes_for_copies();
    heap = Heap::create(Heap::allowed_capacity_bytes(bytes),
                        is_wanted ? Heap::cache_bytes : Admission::cap_bytes + Admission::cap_bytes / 8);
  }
  if (heap != nullptr && is_wanted) shared_blocks = new SharedBlocks{*heap};
  return heap;
}

}  // namespace

Heap* process_heap(const Settings& settings) {
  static Heap* const heap = choose_heap(settings);
  return heap;
}

bool is_heap_shared_with_program() { return shared_blocks != nullptr; }

Result allocate_memory(Aint bytes, InfoHandle info, void* result) noexcept {
  if (shared_blocks == nullptr || bytes <= 0 || info == InfoHandle{} || result == nullptr) return Result::declined;
  if (info != abi.null_info) {
    int keys = 0;
    // On a bad handle the MPI has called the error handler, which must not happen twice.
    if (const int code = native.Info_get_nkeys(info, &keys); code != success) return result_of(code);
    if (keys != 0) return Result::declined;
  }
  void* block = shared_blocks->heap.allocate(bytes);
  if (block == nullptr) return Result::declined;
  try {
    const std::lock_guard lock(shared_blocks->mutex);
    shared_blocks->blocks.insert(block);
  } catch (const std::bad_alloc&) {
    shared_blocks->heap.release(block);
    return Result::declined;
  }
  std::memcpy(result, static_cast<void*>(&block), sizeof block);
  return Result::ok;
}

bool free_memory(void* block) noexcept {
  if (shared_blocks == nullptr || !shared_blocks->heap.contains(block)) return false;
  if (const std::lock_guard lock(shared_blocks->mutex); shared_blocks->blocks.erase(block) == 0) return false;
  shared_blocks->heap.release(block);
  return true;
}

}  // namespace tutti::mpi
