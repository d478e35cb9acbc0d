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

  void send(Message message) override;
  std::optional<Message> receive() override;

  /// Drops all messages that are on their way. Collective.
  void close();

 private:
  struct Transit {
    Message message;
    MPI_Request request{};

    bool has_ended();
  };

  MPI_Comm comm_{};
  std::list<Transit> outgoing_;
  std::list<Transit> incoming_;
};

}  // namespace tutti::mpi
