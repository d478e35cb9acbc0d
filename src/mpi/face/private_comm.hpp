#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>

#include "mpi/face/host.hpp"

namespace tutti::mpi {

/// The one host communicator that Tutti keeps: a copy of MPI_COMM_SELF on which errors return. Tutti drives the host's
/// progress with it, and asks the host questions that must not reach the program's error handlers. Thread-safe.
class PrivateComm {
 public:
  PrivateComm();
  PrivateComm(const PrivateComm&) = delete;
  PrivateComm& operator=(const PrivateComm&) = delete;
  ~PrivateComm();

  /// Lets the host advance the program's pending operations.
  void poll();

  /// Whether the host would take this type in a message, which it does not before the type is committed.
  bool accepts(MPI_Datatype type) const;

  /// Packs one element, which must fill `packed`. Throws Error.
  void pack(const void* base, MPI_Datatype type, std::span<std::uint8_t> packed) const;

  /// Whether the host refuses a reduction whose input is its output. That depends on its build and settings.
  bool checks_aliasing();

 private:
  MPI_Comm comm_{};
  MPI_Request never_matched_{};
  std::atomic_flag polling_;
  std::once_flag aliasing_asked_;
  bool checks_aliasing_ = false;
};

}  // namespace tutti::mpi
