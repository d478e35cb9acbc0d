#pragma once

#include "mpi/runtime/runtime.hpp"
#include "stand_in/landings.hpp"
#include "stand_in/pipelined_messages.hpp"
#include "stand_in/receiving.hpp"
#include "stand_in/sending.hpp"

// Messages between nodes under `compress`, and those from a GPU that the MPI cannot read. The MPI matches a short
// **stand-in** in place of each long message, and Tutti moves the data in chunks. Synchronous, buffered and ready sends
// are always the MPI's.
namespace tutti::mpi {

/// A send, a receive, or both.
class MessageOperation final : public progress::Operation {
 public:
  Result cancel() override { return receives ? receiving.cancel() : sending.cancel(); }
  bool test_as_orphan() override;
  void abandon() override;
  void dispose() override;

  /// Whether the MPI has refused to start it.
  bool is_refused() const { return is_refused_; }

  bool sends = false;
  bool receives = false;
  bool replaces = false;    ///< both halves have one buffer
  int invited_sender = -1;  ///< the rank in the job that may send to the receive from a GPU
  Sending sending;
  Receiving receiving;

 private:
  friend class StandIns;

  void begin() override;
  bool advance() override;
  void await_chunks();
  /// Undoes what `begin` has entered for the receive.
  void end_receive();

  bool is_refused_ = false;
  bool expects_chunks_ = false;
  Landings::Entry* landing_ = nullptr;
  std::optional<std::size_t> watched_at_;  ///< its place among the watched receives
};

/// The caller of each function holds the progress lock, unless noted.
class StandIns final : public progress::MessageWork {
 public:
  StandIns(ChunkedMessages::Options options, SlowLinks& links);

  /// Whether this rank sends stand-ins and looks for them. Without compression it does so only from its first use of a
  /// GPU. These need no lock.
  bool is_open() const { return is_open_; }
  void open() {
    if (pipelined != nullptr) pipelined->invitations.note_opening();
    is_open_ = true;
  }
  bool may_get_stand_ins() const { return pipelined == nullptr || pipelined->invitations.has_invited(); }
  bool may_pipeline(std::size_t bytes) const { return pipelined != nullptr && pipelined->may_pipeline(bytes); }

  ChunkedMessages& chunked_messages() const { return *chunked_messages_; }

  /// Whether this thread may block in the MPI for a receive: nothing else needs it, no message is in the unexpected
  /// queue, and none can get there meanwhile. It needs no lock.
  bool may_block_in_mpi() const {
    return !runtime->progress.is_threaded() && unexpected_queue.is_empty() && !runtime->progress.needs_polling() &&
           runtime->poll_checker == nullptr;
  }

  progress::Owned<MessageOperation> take() { return pool_.take(); }

  /// Tests the next of the long receives that are unmatched, and tells whether it is matched now.
  bool test_next_watched();

  bool work(unsigned idle_polls) override;
  void work_while_idle() override { test_next_watched(); }

 private:
  friend class MessageOperation;

  void watch(MessageOperation& operation);
  void unwatch(MessageOperation& operation);

  std::unique_ptr<ChunkedMessages> chunked_messages_;
  std::atomic<bool> is_open_;
  progress::Pool<MessageOperation> pool_;
  Landings landings_;
  std::vector<MessageOperation*> watched_;
  std::size_t last_watched_ = 0;

 public:
  UnexpectedQueue unexpected_queue;
  PipelinedMessages* const pipelined;  ///< the chunked messages, unless those are compressed
};

/// Set if messages between nodes may go in chunks.
inline constinit StandIns* stand_ins = nullptr;

}  // namespace tutti::mpi
