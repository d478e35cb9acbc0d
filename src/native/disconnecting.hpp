#pragma once

#include <chrono>
#include <thread>

namespace tutti::mpi {

/// To be called between a barrier and the end of MPI_Finalize. There MPICH over UCX closes each connection with the
/// peer's help, and then polls no more. So a rank hangs if it has helped a peer from within the barrier, and needs that
/// peer afterwards. This keeps each rank out of the MPI until the others have left the barrier too.
inline void pause_before_disconnecting() { std::this_thread::sleep_for(std::chrono::milliseconds(10)); }

}  // namespace tutti::mpi
