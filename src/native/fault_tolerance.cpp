#include "native/fault_tolerance.hpp"

#include <cstdlib>

#include "base/text.hpp"

namespace tutti::mpi {

bool mpi_tolerates_failures() {
  // Open MPI's option, its variable and its parameter files all end in this.
  if (const auto* enabled = static_cast<const bool*>(native_variable("ompi_ftmpi_enabled"))) return *enabled;
  const char* text = abi.is_open_mpi ? nullptr : std::getenv("MPIR_CVAR_ENABLE_FT");
  return text != nullptr && parse_switch(to_lower(text)).value_or(false);
}

}  // namespace tutti::mpi
