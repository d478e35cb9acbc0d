#pragma once

#include "mpi/call/path.hpp"
#include "stand_in/message.hpp"
#include "transport/chunked_messages.hpp"

namespace tutti::mpi {

/// A send: as a stand-in, if its data goes in chunks, and else as it is.
class Sending {
 public:
  /// `destination` is the receiver's rank in the job, or negative if the message has to go whole.
  /// `real_bytes` is as in its Datatype.
  void prepare(const Message& message, const Buffer& data, int destination, std::uint8_t real_bytes);

  /// Makes the MPI's requests for both forms, which also keep the communicator and the datatype alive.
  void make_persistent(Completion& completion);

  /// Starts it as a stand-in. False if it should go whole.
  bool start_in_chunks(Completion& completion);

  /// Starts it in either form. With `copies`, its buffer is free at once.
  void start(Completion& completion, bool copies);

  /// Whether it has ended.
  bool advance(Completion& completion);

  Result cancel();
  void abandon() { request_.abandon(); }
  void reset();

  Path::Kind path = Path::Kind::unknown;  ///< of its latest start

 private:
  bool post_stand_in(Completion& completion);

  Message message_{};
  KeptBuffer data_;
  int destination_ = -1;
  std::uint8_t real_bytes_ = 0;
  StandIn stand_in_;
  ChunkedMessages::Ticket ticket_;
  bool may_be_cancelled_ = false;
  NativeRequest request_;
  Bounce copy_;
  bool is_persistent_ = false;
  RequestHandle plain_request_ = abi.null_request;
  RequestHandle stand_in_request_ = abi.null_request;
};

}  // namespace tutti::mpi
