#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "transport/transport.hpp"

namespace tutti::mpi {

/// The installed MPI, as a transport for a program that does not call MPI itself. The library is opened at run time and
/// its handles are passed as machine words, so this needs no mpi.h. Thread-safe.
class SiteMpi {
 public:
  /// Binds to the MPI that the process has loaded, or else to the first of `libraries` that opens, and initializes it
  /// if needed. Collective over the launched job. Throws Error. The result lives until the process ends.
  static SiteMpi& open(const std::vector<std::string>& libraries);

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Returns rank 0's `text` on all ranks. Collective.
  std::string broadcast(std::string text) const;

  /// Creates a communicator of these ranks of the job, which all call it. The result makes transports that share it.
  std::function<std::unique_ptr<Transport>()> connect(const std::vector<int>& members) const;

  /// Finalizes the MPI if `open` initialized it. Collective.
  void close();

 private:
  class Symbol;
  struct Abi;
  class MpiTransport;

  explicit SiteMpi(void* library);

  std::shared_ptr<const Abi> abi_;
  std::uintptr_t world_ = 0;  ///< a duplicate of MPI_COMM_WORLD
  int rank_ = 0;
  int size_ = 0;
  bool is_ours_ = false;
};

}  // namespace tutti::mpi
