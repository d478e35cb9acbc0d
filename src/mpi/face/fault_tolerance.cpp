#include "mpi/face/fault_tolerance.hpp"

#include <dlfcn.h>

#include <cstdlib>

#include "base/text.hpp"

namespace tutti::mpi {

bool host_tolerates_failures() {
  // Open MPI's option, its variable and its parameter files all end in this.
  if (const auto* enabled = static_cast<const bool*>(host_variable("ompi_ftmpi_enabled"))) return *enabled;
  dlerror();  // the program must not find the text of a failed lookup of ours
  const char* text = is_open_mpi ? nullptr : std::getenv("MPIR_CVAR_ENABLE_FT");
  return text != nullptr && parse_switch(to_lower(text)).value_or(false);
}

}  // namespace tutti::mpi
