#pragma once

#include "base/settings.hpp"
#include "memory/heap.hpp"
#include "native/native.hpp"

namespace tutti::mpi {

/// The heap of libtutti-heap.so if that is in use and can still be shared, else one of the binding's own, or null. The
/// first call, which needs the MPI to be up, decides. If `shared_heap` is on in vain, the job's first rank says why.
Heap* process_heap(const Settings& settings);

/// Whether the program has asked for its own buffers to be in that heap.
bool is_heap_shared_with_program();

/// MPI_Alloc_mem from that heap, if so. It may decline.
Result allocate_memory(Aint bytes, InfoHandle info, void* result) noexcept;

/// MPI_Free_mem. False if the block did not come from `allocate_memory`.
bool free_memory(void* block) noexcept;

}  // namespace tutti::mpi
