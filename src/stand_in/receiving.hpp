#pragma once

#include "stand_in/unexpected_queue.hpp"

namespace tutti::mpi {

/// A receive, which the MPI may match with a message or with a stand-in. It gives the MPI a buffer with gaps
/// as plain bytes, since a stand-in need not end between two of its elements.
class Receiving {
 public:
  void prepare(const Pattern& pattern, const Buffer& data);

  /// Makes the MPI's request, which also keeps the communicator alive.
  void make_persistent(Completion& completion);

  /// `is_shared` says that a pending receive has the same buffer, so that the MPI must
  /// write elsewhere.
  void start(Completion& completion, UnexpectedQueue& unexpected_queue, bool is_shared);
  void start_with(Completion& completion, Matched matched);

  bool is_unmatched() const { return request_.is_pending(); }
  bool awaits_chunks() const { return ticket_ != nullptr; }
  const Buffer& buffer() const { return data_; }

  /// Whether it has ended. `matched` runs before Tutti writes to the buffer.
  template <class Action>
  bool advance(Completion& completion, Action matched) {
    if (Status status; request_.is_pending() && request_.test(completion, &status)) {
      read_status(&status, completion);
      matched();
      adopt(completion);
    }
    return !request_.is_pending() && has_all_chunks();
  }

  Result cancel() { return request_.cancel(); }
  void abandon() { request_.abandon(); }
  void reset();

 private:
  /// Goes on from what the MPI has received.
  void adopt(Completion& completion);
  bool has_all_chunks();
  bool accept(Completion& completion, const StandIn& bytes);
  void fit(Completion& completion, std::size_t sent_bytes) const;

  Pattern pattern_{};
  KeptBuffer data_;
  std::byte* landing_ = nullptr;  ///< where the MPI writes
  Bounce bounce_;
  NativeRequest request_;
  RequestHandle persistent_ = abi.null_request;
  ChunkedMessages::Ticket ticket_;
};

}  // namespace tutti::mpi
