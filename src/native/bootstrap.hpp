#pragma once

#include "base/bootstrap.hpp"
#include "native/native.hpp"

namespace tutti::mpi {

/// Lends the engine an MPI communicator. Its collectives must be in step with the program's on that communicator.
class NativeBootstrap final : public Bootstrap {
 public:
  explicit NativeBootstrap(CommHandle comm);

  /// Replaces each value by its maximum over all ranks.
  void maximize(std::span<std::int64_t> values);

  /// Unlike the MPI's blocking calls it yields the CPU. It never sleeps, since the request moves only while it is
  /// polled. `meanwhile` may be empty.
  static void await(RequestHandle request, const std::function<void()>& meanwhile);

  /// What a rank does when another takes seconds to join an exchange.
  enum class OnDelay : std::uint8_t {
    wait,
    warn,            ///< in MPI_Init after a session, where MPICH waits for no other rank
    warn_and_abort,  ///< after any other MPI_Init, which all ranks leave at about the same time
  };
  OnDelay on_delay = OnDelay::wait;

 private:
  void finish(RequestHandle request);
  void broadcast_bytes(void* data, std::size_t bytes) override;
  void allgather_bytes(const void* mine, void* all, std::size_t bytes) override;

  CommHandle comm_;
};

}  // namespace tutti::mpi
