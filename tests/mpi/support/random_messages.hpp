#pragma once

#include "mpi/support/harness.hpp"

namespace tutti::mpi_test {

/// Attaches a buffer that suffices for `exchange_random_messages`.
class AttachedBuffer {
 public:
  AttachedBuffer();
  AttachedBuffer(const AttachedBuffer&) = delete;
  AttachedBuffer& operator=(const AttachedBuffer&) = delete;
  ~AttachedBuffer();
};

/// Sends and checks `count` messages between random ranks, in every mode and with every kind of receive and probe, and
/// with collectives of the MPI's and Tutti's between them. All ranks draw the same numbers. `has_any_source` lets
/// receives and probes use MPI_ANY_SOURCE.
void exchange_random_messages(Random& random, MPI_Comm comm, int count, int largest_power, bool has_any_source);

}  // namespace tutti::mpi_test
