#pragma once

#include <string>

#include "base/settings.hpp"
#include "model/tuning.hpp"
#include "mpi/face/host.hpp"
#include "mpi/face/host_bootstrap.hpp"

namespace tutti::mpi {

/// This rank's settings, from its environment.
struct JobSettings {
  JobSettings();

  /// Whether all ranks have valid settings, and the same where that matters. If not, one rank says why. Collective: no
  /// rank leaves before all have come. `is_seated` is false on a rank that runs without Tutti in any case.
  bool agree(HostBootstrap& world, bool is_seated, bool has_cuda_plug_in);

  Settings values;
  Tuning tuning;
  bool lends_requests = false;  ///< Tutti sees all calls on requests, on all ranks
  std::string links_text;       ///< what the links file says, wherever it lies
  std::string fault;            ///< why they are invalid
};

}  // namespace tutti::mpi
