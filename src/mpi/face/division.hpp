#pragma once

#include "mpi/face/errors.hpp"

namespace tutti::mpi {

/// Spans a call in which all ranks of `parent` make new communicators. Their teams then form over the parent's, which
/// costs far less than an exchange through the host.
class Division {
 public:
  Division(Function function, MPI_Comm parent);
  Division(const Division&) = delete;
  Division& operator=(const Division&) = delete;
  ~Division();

  /// Collective over the parent, after the host's call has returned `code`. `child` is this rank's new communicator, or
  /// the null one.
  void finish(int code, int colour, MPI_Comm child) const;

 private:
  Function function_;
  MPI_Comm parent_;
  const Division* outer_;
};

/// Calls another constructor, and notes that its result descends from its first argument.
int construct(const Target& target, const Words& words);

}  // namespace tutti::mpi
