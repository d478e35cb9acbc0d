#pragma once

#include "mpi/call/path.hpp"
#include "p2p/outbound.hpp"
#include "stand_in/message.hpp"
#include "transport/compression/compressed_messages.hpp"

namespace tutti::mpi {

/// The receiver of a message that may travel behind a request to send. Each rank is negative if that carrier is not to
/// be asked.
struct Destination {
  int node_rank = -1;  ///< for the rendezvous protocol
  int job_rank = -1;   ///< for compression

  bool has_carrier() const { return node_rank >= 0 || job_rank >= 0; }
};

/// A send: as a request to send, if a carrier takes its data, and else as it is.
class Sending {
 public:
  /// `real_bytes` is as in its Datatype.
  void prepare(const Message& message, const Buffer& data, Destination destination, std::uint8_t real_bytes);

  /// Makes the MPI's requests for both forms, which also keep the communicator and the datatype alive.
  void make_persistent(Completion& completion);

  /// Starts it as a request to send. False if the carrier declines.
  bool start_with_carrier(Completion& completion, Presence presence);

  /// Starts it in either form.
  void start(Completion& completion, Presence presence);

  /// Whether it has ended.
  bool advance(Completion& completion);

  Result cancel();
  void abandon() { request_.abandon(); }
  void reset();

  Path::Kind path = Path::Kind::unknown;  ///< of its latest start

 private:
  bool post_rts(Completion& completion);
  bool start_compressed(Completion& completion);

  Message message_{};
  KeptBuffer data_;
  Destination destination_;
  std::uint8_t real_bytes_ = 0;
  Outgoing outgoing_;
  CompressedMessages::Ticket compressed_;
  bool may_be_cancelled_ = false;
  NativeRequest request_;
  Bounce copy_;
  bool is_persistent_ = false;
  RequestHandle plain_request_ = abi.null_request;
  RequestHandle rts_request_ = abi.null_request;
};

}  // namespace tutti::mpi
