#pragma once

#include <optional>

#include "base/settings.hpp"

namespace tutti::mpi {

/// The settings in the environment, if they are valid on all ranks and alike. Otherwise one rank says what is wrong and
/// all get nothing. A summary is on for all if it is for any. Collective over MPI_COMM_WORLD.
std::optional<Settings> agree_on_settings();

}  // namespace tutti::mpi
