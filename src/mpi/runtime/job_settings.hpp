#pragma once

#include <string>

#include "base/settings.hpp"
#include "model/tuning.hpp"
#include "native/bootstrap.hpp"
#include "native/native.hpp"
#include "topology/fabric.hpp"

namespace tutti::mpi {

/// This rank's settings, from the site's file and its environment.
struct JobSettings {
  JobSettings();

  /// Whether all ranks have valid settings, and the same where that matters. If not, one rank says why. It is also
  /// false if a rank has opted out. Collective: no rank leaves before all have come. `has_joined_node` is false on a
  /// rank that runs without Tutti in any case.
  bool agree(NativeBootstrap& world, bool has_joined_node, bool has_cuda_plug_in);

  Settings values;
  Fabric fabric;  ///< once agreed, with the rate of the slowest rank
  Tuning tuning;
  bool has_own_tuning = false;  ///< and not the site's
  bool is_on_open_mpi = false;  ///< once compared: whether any rank has its ABI
  std::string links_text;       ///< what the links file says, wherever it lies
  std::string fault;            ///< why they are invalid
};

}  // namespace tutti::mpi
