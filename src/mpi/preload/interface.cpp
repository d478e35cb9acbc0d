// The exported functions of include/tutti/. Each is one jump to the binding.

#include "native/interface.hpp"

#include "mpi/preload/entry_points.hpp"

/// A program defines it by including <tutti/wait.h>.
TUTTI_EXPORT [[gnu::weak]] char tutti_wait_is_included;

namespace tutti::mpi {
namespace {

constinit InterfaceLink shared_link{};

template <auto function, class... Arguments>
int to_binding(Arguments... arguments) {
  // MPI_ERR_COMM under every ABI: outside MPI_Init and MPI_Finalize there is no communicator.
  constexpr int not_running = 5;
  const Interface* functions = shared_link.functions.load(std::memory_order_acquire);
  return functions != nullptr ? (functions->*function)(arguments...) : not_running;
}

}  // namespace

InterfaceLink& interface_link() {
  shared_link.includes_wait = &tutti_wait_is_included != nullptr;
  return shared_link;
}

TUTTI_EXPORT int tutti_space_create(Word comm, std::size_t bytes_per_rank, SpaceHandle** space) {
  return to_binding<&Interface::space_create>(comm, bytes_per_rank, space);
}

TUTTI_EXPORT int tutti_space_free(SpaceHandle** space) { return to_binding<&Interface::space_free>(space); }

TUTTI_EXPORT int tutti_region_create(SpaceHandle* space, std::uint64_t* region) {
  return to_binding<&Interface::region_create>(space, region);
}

TUTTI_EXPORT int tutti_region_alloc(SpaceHandle* space, std::uint64_t region, std::size_t bytes, void** pointer) {
  return to_binding<&Interface::region_alloc>(space, region, bytes, pointer);
}

TUTTI_EXPORT int tutti_region_acquire(SpaceHandle* space, std::uint64_t region, int mode) {
  return to_binding<&Interface::region_acquire>(space, region, mode);
}

TUTTI_EXPORT int tutti_region_release(SpaceHandle* space, std::uint64_t region) {
  return to_binding<&Interface::region_release>(space, region);
}

TUTTI_EXPORT int tutti_region_destroy(SpaceHandle* space, std::uint64_t region) {
  return to_binding<&Interface::region_destroy>(space, region);
}

TUTTI_EXPORT int tutti_waitsome(int incount, void* requests, double seconds, int* outcount, int* indices,
                                void* statuses) {
  return to_binding<&Interface::waitsome>(incount, requests, seconds, outcount, indices, statuses);
}

TUTTI_EXPORT int tutti_wait_descriptor(int* descriptor, double* seconds) {
  return to_binding<&Interface::wait_descriptor>(descriptor, seconds);
}

}  // namespace tutti::mpi
