#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "base/collective.hpp"
#include "native/native.hpp"

namespace tutti::mpi {

/// A copy of MPI_COMM_SELF on which errors return. Tutti drives the MPI's
/// progress with it, and asks the MPI questions that must not reach the program's error handlers. Thread-safe.
class PrivateComm {
 public:
  PrivateComm();
  PrivateComm(const PrivateComm&) = delete;
  PrivateComm& operator=(const PrivateComm&) = delete;
  ~PrivateComm();

  /// Lets the MPI advance the program's pending operations.
  void poll();

  /// Whether the MPI's own barrier takes in what peers sent before theirs. Programs count on that: they probe or test
  /// only once after it, or use a buffered send's space again.
  bool barriers_poll() const { return barriers_poll_; }

  /// A receive that never ends, for one thread at a time.
  RequestHandle endless_request() const { return endless_; }

  /// A message handle that differs from all others and that every binding can convert. Throws Error.
  MessageHandle make_message() const;
  static void free_message(MessageHandle message);

  /// Whether the MPI would take this type in a message, which it does not before the type is committed.
  bool accepts(TypeHandle type) const;

  /// Packs one element, which must fill `packed`. The type need not be committed. Throws Error.
  void pack(const void* base, TypeHandle type, std::span<std::uint8_t> packed) const;

  /// Whether the MPI refuses this collective if its input is its output. That depends on its version, build and
  /// settings.
  bool checks_aliasing(Collective collective);

 private:
  int call_aliased(Collective collective) const;

  CommHandle comm_{};
  RequestHandle never_matched_{};
  RequestHandle endless_{};
  std::atomic_flag polling_;
  bool barriers_poll_;
  std::mutex asking_;  ///< threads must not call collectives on one communicator at once
  std::array<std::once_flag, collective_count> asked_;
  std::array<bool, collective_count> checks_aliasing_{};
};

}  // namespace tutti::mpi
