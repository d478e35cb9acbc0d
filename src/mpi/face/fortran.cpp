#include "mpi/face/fortran.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "mpi/loaded_objects.hpp"

namespace tutti::mpi {
namespace {

/// Fortran's MPI_IN_PLACE and its like are common blocks. Every library that includes mpif.h defines them, and those
/// opened with RTLD_LOCAL do not share one, so any definition counts.
class Sentinel {
 public:
  explicit Sentinel(const std::string& name) {
    for_each_loaded_object([&](void* object) {
      for (const std::string& spelling : {name + "_", name, name + "__", to_upper(name)}) {
        void* address = dlsym(object, spelling.c_str());
        if (address != nullptr && !is_at(address)) addresses_.push_back(address);
      }
      return false;
    });
    dlerror();
  }

  bool is_at(const void* address) const {
    return std::find(addresses_.begin(), addresses_.end(), address) != addresses_.end();
  }

 private:
  std::vector<const void*> addresses_;
};

}  // namespace

void* buffer_from_fortran(void* address) {
  static const Sentinel& in_place = *new Sentinel("mpi_fortran_in_place");
  static const Sentinel& bottom = *new Sentinel("mpi_fortran_bottom");
  if (in_place.is_at(address)) return MPI_IN_PLACE;
  return bottom.is_at(address) ? MPI_BOTTOM : address;
}

MPI_Status* status_from_fortran(void* address) {
  static const Sentinel& one =
      *new Sentinel(is_open_mpi ? "mpi_fortran_status_ignore" : "mpir_f08_mpi_status_ignore_obj");
  static const Sentinel& all =
      *new Sentinel(is_open_mpi ? "mpi_fortran_statuses_ignore" : "mpir_f08_mpi_statuses_ignore_obj");
  return one.is_at(address) || all.is_at(address) ? MPI_STATUS_IGNORE : static_cast<MPI_Status*>(address);
}

}  // namespace tutti::mpi
