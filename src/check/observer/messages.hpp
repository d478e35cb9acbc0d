#pragma once

#include <optional>

#include "check/history.hpp"
#include "check/observer/threads.hpp"
#include "mpi/call/decoded_call.hpp"

// Sends, receives and probes under `--check`. They take their usual path, and are counted as they start and end.

namespace tutti::mpi {

/// The halves of one call that have a peer.
struct Halves {
  struct Half {
    check::Need need;
    std::size_t event = check::History::unrecorded;
  };

  std::optional<Half> receive;
  std::optional<Half> send;
  std::size_t element_bytes = 0;         ///< of the receive's datatype, or 0 if any length is whole elements
  std::shared_ptr<CheckedComm> sources;  ///< for a receive from any source
};

/// A nonblocking or persistent call, Tutti's or the MPI's.
class CountedOperation final : public progress::Operation {
 public:
  CountedOperation(Halves its_halves, progress::Owned<> inner, Mode mode);

  void prepare() override { inner_->prepare(); }
  bool test_as_orphan() override { return inner_->test_as_orphan() && test(); }
  Result cancel() override;
  void abandon() override { inner_->abandon(); }
  void dispose() override;
  bool needs_polling() const override { return inner_->needs_polling(); }
  bool may_receive() const override { return inner_->may_receive(); }
  const progress::Operation* observed() const override { return inner_.get(); }

  /// Whether it may end whatever its peer does.
  bool may_be_cancelled() const { return may_be_cancelled_; }

  Halves halves;

 private:
  void begin() override;
  bool advance() override;
  void enlist();
  void delist();

  progress::Owned<> inner_;
  std::optional<std::size_t> place_;  ///< among the active ones
  bool may_be_cancelled_ = false;
};

/// The caller of each function holds the progress lock.
class CheckedMessages {
 public:
  explicit CheckedMessages(int job_size) : history(job_size) {}

  void start(Halves& halves);
  void finish(const Halves& halves, const progress::Completion& completion);
  /// Enters into the history that the thread waits for them.
  void await(const Halves& halves);
  /// Enters a blocking collective into the history.
  void add_collective(const check::Record& call);

  /// Lets the active operations end that can, and returns the receives of the others.
  std::vector<check::Need> settle();

  void give_up();

  check::Traffic traffic;
  check::History history;
  std::vector<CountedOperation*> active;

 private:
  /// The order of several threads' calls says nothing.
  bool has_history();

  const ThreadState* only_thread_ = nullptr;
};

/// Runs a call of the kind `message` or `probe`. `is_in_destructor` says that an attribute's callback has made it.
Result check_message(DecodedCall& call, ThreadState& thread, bool is_in_destructor);

/// Runs one of the kind `completion`.
Result check_completion(DecodedCall& call, ThreadState& thread);

}  // namespace tutti::mpi
