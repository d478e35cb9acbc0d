#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace tutti::mpi {

struct SpaceHandle;

/// The binding's side of the functions in include/tutti/, without their types from mpi.h.
struct Interface {
  int (*space_create)(std::uintptr_t comm, std::size_t bytes_per_rank, SpaceHandle** space);
  int (*space_free)(SpaceHandle** space);
  int (*region_create)(SpaceHandle* space, std::uint64_t* region);
  int (*region_alloc)(SpaceHandle* space, std::uint64_t region, std::size_t bytes, void** pointer);
  int (*region_acquire)(SpaceHandle* space, std::uint64_t region, int mode);
  int (*region_release)(SpaceHandle* space, std::uint64_t region);
  int (*region_destroy)(SpaceHandle* space, std::uint64_t region);
  int (*waitsome)(int incount, void* requests, double seconds, int* outcount, int* indices, void* statuses);
  int (*wait_descriptor)(int* descriptor, double* seconds);
};

/// What libtutti.so and the binding share for them.
struct InterfaceLink {
  std::atomic<const Interface*> functions;  ///< null unless MPI is running
  bool includes_wait;                       ///< the program includes <tutti/wait.h>
};

}  // namespace tutti::mpi
