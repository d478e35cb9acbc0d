// Runs one collective and checks everything about it: the status, the path, the result, that the input is unchanged and
// that nothing else was written. Arguments that the standard calls insignificant are passed as nulls and garbage.
// Every rank can compute every other's data, so a check needs no communication. Each returns the path that was taken.
#pragma once

#include "mpi/support/buffer.hpp"
#include "mpi/support/harness.hpp"
#include "mpi/support/invoke.hpp"
#include "mpi/support/operations.hpp"

namespace tutti::mpi_test {

/// Only `large_count` and `placement` may differ between ranks.
struct Call {
  Collective collective;
  MPI_Comm comm = MPI_COMM_WORLD;
  int root = 0;
  bool in_place = false;
  bool large_count = false;
  Placement placement;
  Path path = Path::tutti;
  std::uint64_t salt = 0;  ///< gives other data to a call that is otherwise the same
};

/// This rank's datatypes. Alltoallw uses both on both sides, by turns.
struct Types {
  MPI_Datatype send = MPI_INT;
  MPI_Datatype receive = MPI_INT;
};

/// Moves blocks of `bytes`, a multiple of the types' sizes; a type of size zero is sent five times. Where the
/// collective lets blocks vary, some are empty and some doubled, and they lie out of order with gaps between them.
Path check_movement(const Call& call, std::size_t bytes, Types types);

/// Reduces `count` elements, or blocks of that many in the scattering reductions, varied in the same way.
Path check_reduction(const Call& call, std::size_t count, const Operation& operation);

/// Any collective, on ints.
Path check(const Call& call, std::size_t bytes);

/// The call in words, for a failure's message.
std::string describe(const Call& call);

/// The seed of a call's data.
std::uint64_t seed_of(const Call& call, std::size_t size);

/// How many times the nominal size a varying block has.
inline std::size_t block_weight(std::uint64_t seed) { return (seed % 4 + 1) / 2; }

/// Fails the test, unless `problem` is empty.
void report(const std::string& call, const std::string& subject, const std::string& problem);

/// Makes the call, and checks its status and its path.
Path invoke_checked(const Call& call, const Arguments& arguments, const std::string& description);

/// Fillers differ between buffers, or a gap copied from one into another would go unseen.
inline unsigned char filler_for(int rank, bool receives) { return 0x80 + 2 * rank + (receives ? 1 : 0); }

}  // namespace tutti::mpi_test
