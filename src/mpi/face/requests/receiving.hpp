#pragma once

#include "mpi/face/requests/backlog.hpp"
#include "mpi/face/requests/host_request.hpp"

namespace tutti::mpi {

/// A receive, which the host may match with a message or with a request to send. It gives the host a buffer with gaps
/// as plain bytes, since a request to send need not end between two of its elements.
class Receiving {
 public:
  void prepare(const Pattern& pattern, const Buffer& data, Carriers carriers);

  /// Makes the host's request, which also keeps the communicator alive.
  void make_persistent(Outcome& outcome);

  /// `unexpected_queue` may be null. `is_shared` says that a pending receive has the same buffer, so that the host must
  /// write elsewhere.
  void start(Outcome& outcome, UnexpectedQueue* unexpected_queue, bool is_shared);
  void start_with(Outcome& outcome, Matched matched);

  bool is_unmatched() const { return request_.is_pending(); }
  bool awaits_chunks() const { return arrival_.far != nullptr; }
  const Buffer& buffer() const { return data_; }
  std::size_t room_bytes() const { return data_.bytes; }

  /// Whether it has ended. `matched` runs before Tutti writes to the buffer.
  template <class Action>
  bool advance(Outcome& outcome, Action matched) {
    if (request_.is_pending() && request_.test(outcome, outcome.status)) {
      matched();
      adopt(outcome);
    }
    return !request_.is_pending() && carriers_.has_ended(arrival_);
  }

  int cancel() { return request_.cancel(); }
  void abandon() { request_.abandon(); }
  void reset();

 private:
  /// Goes on from what the host has received.
  void adopt(Outcome& outcome);
  bool accept(Outcome& outcome, const RequestToSend& bytes);
  void fit(Outcome& outcome, std::size_t sent_bytes) const;

  Pattern pattern_{};
  KeptBuffer data_;
  DeviceMemory* device_ = nullptr;
  Carriers carriers_;
  std::byte* landing_ = nullptr;  ///< where the host writes
  Bounce bounce_;
  HostRequest request_;
  MPI_Request persistent_ = host.null_request;
  Carriers::Arrival arrival_;
};

}  // namespace tutti::mpi
