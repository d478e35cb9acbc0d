#pragma once

#include <list>

#include "check/collector.hpp"
#include "mpi/face/host.hpp"

namespace tutti::mpi {

/// The checker's messages, on a copy of the world.
class HostPost final : public check::Post {
 public:
  /// Collective over the world.
  HostPost();

  MPI_Comm comm() const { return comm_; }

  void send(Letter letter) override;
  std::optional<Letter> receive() override;

  /// Drops all letters that are on their way. Collective.
  void close();

 private:
  struct Transit {
    Letter letter;
    MPI_Request request{};

    bool has_ended();
  };

  MPI_Comm comm_{};
  std::list<Transit> outgoing_;
  std::list<Transit> incoming_;
};

}  // namespace tutti::mpi
