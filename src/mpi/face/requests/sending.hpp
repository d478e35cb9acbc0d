#pragma once

#include "mpi/face/requests/host_request.hpp"
#include "node/courier/outbound.hpp"

namespace tutti::mpi {

/// A send: as an envelope and through the courier if that takes it, and else as it is.
class Sending {
 public:
  /// `receiver` is the peer's rank on the node, or negative if the courier is not to be asked.
  void prepare(const Message& message, const Buffer& data, Outbound* outbound, int receiver);

  /// Makes the host's requests for either way, which also keep the communicator and the datatype alive.
  void make_persistent(Outcome& outcome);

  /// Starts through the courier. False if that declines.
  bool consign(Outcome& outcome, Presence presence);
  /// Starts either way.
  void start(Outcome& outcome, Presence presence);

  /// Whether it has ended. `status` shows if it was cancelled.
  bool advance(Outcome& outcome, MPI_Status& status);

  int cancel();
  void abandon() { request_.abandon(); }
  void reset();

 private:
  Message message_{};
  KeptBuffer data_;
  DeviceEnd* device_ = nullptr;
  Outbound* outbound_ = nullptr;
  int receiver_ = -1;
  Outgoing outgoing_;
  bool may_be_cancelled_ = false;
  bool is_consigned_ = false;
  HostRequest request_;
  Bounce copy_;
  bool is_persistent_ = false;
  MPI_Request plain_ = host.null_request;
  MPI_Request sealed_ = host.null_request;
};

}  // namespace tutti::mpi
