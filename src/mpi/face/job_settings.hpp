#pragma once

#include <string>

#include "base/settings.hpp"
#include "mpi/face/host.hpp"

namespace tutti::mpi {

/// This rank's settings, from its environment.
struct JobSettings {
  JobSettings();

  /// Whether all ranks have valid settings, and the same where that matters. If not, one rank says why. Collective: no
  /// rank leaves before all have come.
  bool agree(HostBootstrap& world);

  Settings values;
  std::string fault;  ///< why they are invalid
};

}  // namespace tutti::mpi
