#pragma once

#include <string>

#include "base/settings.hpp"

// Which GPUs' buffers the MPI says that it takes.

namespace tutti::mpi {

bool mpi_takes_cuda(const Settings& settings);

/// The kind of GPU memory, such as "ROCm", that the program may pass to its MPI and that Tutti would take for the
/// CPU's. Empty if there is none.
std::string unrecognised_gpu_memory(const Settings& settings, bool has_cuda_plug_in);

}  // namespace tutti::mpi
