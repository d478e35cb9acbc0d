// The functions of include/tutti/: their arguments and error classes.
#include "mpi/binding/interface.hpp"

#include "mpi/binding/timed_wait.hpp"
#include "mpi/runtime/spaces.hpp"
#include "native/errors.hpp"

namespace tutti::mpi {
namespace {

using regions::Region;

/// TUTTI_READ and TUTTI_WRITE.
constexpr int read_mode = 1;
constexpr int write_mode = 2;

template <class Body>
[[gnu::always_inline]] inline int error_class_from(bool has_valid_arguments, Body body) noexcept {
  Result result = Result::bad_argument;
  try {
    if (has_valid_arguments) result = body();
  } catch (const std::exception& error) {
    result = result_of(error);
  }
  return result >= Result::ok ? static_cast<int>(result) : abi.error_class(result);
}

int space_create(Word comm, std::size_t bytes_per_rank, SpaceHandle** space) {
  return error_class_from(true, [&] { return create_space(handle_in<CommHandle>(comm), bytes_per_rank, space); });
}

int space_free(SpaceHandle** space) {
  const int error = error_class_from(space != nullptr, [&] { return free_space(*space); });
  if (error == success) *space = nullptr;
  return error;
}

int region_create(SpaceHandle* handle, Region* region) {
  return error_class_from(handle != nullptr && region != nullptr, [&] { return handle->space->create(*region); });
}

int region_alloc(SpaceHandle* handle, Region region, std::size_t bytes, void** pointer) {
  return error_class_from(handle != nullptr && pointer != nullptr,
                          [&] { return handle->space->allocate(region, bytes, *pointer); });
}

int region_acquire(SpaceHandle* handle, Region region, int mode) {
  return error_class_from(handle != nullptr && (mode == read_mode || mode == write_mode), [&] {
    return handle->space->acquire(region, mode == read_mode ? regions::Access::read : regions::Access::write);
  });
}

int region_release(SpaceHandle* handle, Region region) {
  return error_class_from(handle != nullptr, [&] { return handle->space->release(region); });
}

int region_destroy(SpaceHandle* handle, Region region) {
  return error_class_from(handle != nullptr, [&] { return handle->space->destroy(region); });
}

int wait_descriptor(int* descriptor, double* seconds) {
  return error_class_from(descriptor != nullptr && seconds != nullptr, [&] {
    *descriptor = event_descriptor();
    *seconds = seconds_until_next_look();
    return Result::ok;
  });
}

constexpr Interface interface_functions{space_create,   space_free,     region_create,  region_alloc,   region_acquire,
                                        region_release, region_destroy, timed_waitsome, wait_descriptor};

}  // namespace

void open_interface() {
  if (native.library.interface->includes_wait) keep_sends_cancellable();
  native.library.interface->functions = &interface_functions;
}

void close_interface() {
  native.library.interface->functions = nullptr;
  close_spaces();
}

}  // namespace tutti::mpi
