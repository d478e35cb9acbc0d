#pragma once

#include "mpi/face/requests/host_request.hpp"
#include "p2p/outbound.hpp"
#include "transport/compression/compressed_messages.hpp"

namespace tutti::mpi {

/// A send: as a request to send and through the rendezvous protocol or the compressed messages if that takes it, and
/// else as it is.
class Sending {
 public:
  /// `receiver` is the peer's rank on the node, or negative if the rendezvous protocol is not to be asked.
  void prepare(const Message& message, const Buffer& data, Outbound* outbound, int receiver);

  /// Offers it to the compressed messages instead, for that rank of the job.
  void send_far(int job_rank, std::uint8_t real_bytes) {
    far_rank_ = job_rank;
    real_bytes_ = real_bytes;
  }

  /// Makes the host's requests for either way, which also keep the communicator and the datatype alive.
  void make_persistent(Outcome& outcome);

  /// Starts as a request to send. False if that is declined.
  bool describe(Outcome& outcome, Presence presence);
  /// Starts either way.
  void start(Outcome& outcome, Presence presence);

  /// Whether it has ended. `status` shows if it was cancelled.
  bool advance(Outcome& outcome, MPI_Status& status);

  int cancel();
  void abandon() { request_.abandon(); }
  void reset();

 private:
  bool post_rts(Outcome& outcome);
  bool ship(Outcome& outcome);

  Message message_{};
  KeptBuffer data_;
  DeviceMemory* device_ = nullptr;
  Outbound* outbound_ = nullptr;
  int receiver_ = -1;
  Outgoing outgoing_;
  int far_rank_ = -1;
  std::uint8_t real_bytes_ = 0;
  CompressedMessages::Ticket load_;
  bool may_be_cancelled_ = false;
  bool is_consigned_ = false;
  HostRequest request_;
  Bounce copy_;
  bool is_persistent_ = false;
  MPI_Request plain_ = host.null_request;
  MPI_Request sealed_ = host.null_request;
};

}  // namespace tutti::mpi
