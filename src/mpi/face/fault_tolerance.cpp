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
  const std::string value = to_lower(text != nullptr ? text : "");
  return value == "1" || value == "on" || value == "true" || value == "yes";
}

}  // namespace tutti::mpi
