#pragma once

#include "base/bootstrap.hpp"
#include "mpi/face/host.hpp"

namespace tutti::mpi {

/// Lends the engine a host communicator. Its collectives must be in step with the program's on that communicator.
class HostBootstrap final : public Bootstrap {
 public:
  explicit HostBootstrap(MPI_Comm comm);

  /// Replaces each value by its maximum over all ranks.
  void maximize(std::span<std::int64_t> values);

  /// The host's blocking calls would spin on a whole core for as long as a rank is late. `meanwhile` may be empty.
  static void await(MPI_Request request, const std::function<void()>& meanwhile);

 private:
  void broadcast_bytes(void* data, std::size_t bytes) override;
  void allgather_bytes(const void* mine, void* all, std::size_t bytes) override;

  MPI_Comm comm_;
};

}  // namespace tutti::mpi
