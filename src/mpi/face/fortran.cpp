#include "mpi/face/fortran.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "mpi/loaded_objects.hpp"

namespace tutti::mpi {
namespace {

/// Of a Fortran name, in any spelling and any loaded object.
std::vector<void*> definitions_of(const std::string& name) {
  std::vector<void*> addresses;
  for_each_loaded_object([&](void* object) {
    for (const std::string& spelling : {name + "_", name, name + "__", to_upper(name)}) {
      void* address = dlsym(object, spelling.c_str());
      if (address != nullptr && std::ranges::count(addresses, address) == 0) addresses.push_back(address);
    }
    return false;
  });
  dlerror();
  return addresses;
}

/// Fortran's MPI_IN_PLACE and its like are common blocks. Every library that includes mpif.h defines them, and those
/// opened with RTLD_LOCAL do not share one, so any definition counts.
class Sentinel {
 public:
  explicit Sentinel(const std::string& name) : addresses_(definitions_of(name)) {}

  bool is_at(const void* address) const {
    return std::find(addresses_.begin(), addresses_.end(), address) != addresses_.end();
  }

 private:
  std::vector<void*> addresses_;
};

}  // namespace

void* buffer_from_fortran(void* address) {
  static const Sentinel in_place("mpi_fortran_in_place");
  static const Sentinel bottom("mpi_fortran_bottom");
  if (in_place.is_at(address)) return MPI_IN_PLACE;
  return bottom.is_at(address) ? MPI_BOTTOM : address;
}

MPI_Status* status_from_fortran(void* address) {
  static const Sentinel one(is_open_mpi ? "mpi_fortran_status_ignore" : "mpir_f08_mpi_status_ignore_obj");
  static const Sentinel all(is_open_mpi ? "mpi_fortran_statuses_ignore" : "mpir_f08_mpi_statuses_ignore_obj");
  return one.is_at(address) || all.is_at(address) ? MPI_STATUS_IGNORE : static_cast<MPI_Status*>(address);
}

void flag_to_fortran(void* flag) {
  static const MPI_Fint true_value = [] {
    const std::vector<void*> found = definitions_of("pmpi_initialized");
    MPI_Fint is_initialized = 1;
    MPI_Fint error = MPI_SUCCESS;
    if (!found.empty()) reinterpret_cast<void (*)(MPI_Fint*, MPI_Fint*)>(found.front())(&is_initialized, &error);
    return is_initialized != 0 ? is_initialized : 1;
  }();
  if (auto& value = *static_cast<MPI_Fint*>(flag); value != 0) value = true_value;
}

}  // namespace tutti::mpi
