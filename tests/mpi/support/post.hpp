// What tests of point-to-point calls share. Ranks 0 and 1 exchange messages, and any others look on.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "mpi/support/check.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {

/// On both sides of the sizes at which a message takes another way.
inline constexpr std::array message_sizes = {0, 40, 41, 2049, 8192, 8193, 32 << 10, 40'001, 256 << 10, 2'200'003};

/// Runs on a communicator of its own, on which errors return and are counted. No message within a node may go to the
/// MPI, unless the test checks for that.
class PairTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  static Bytes text(int sender, std::size_t bytes, int salt = 0) { return random_bytes(mix(sender, salt), bytes); }

  void send(const Bytes& data, int tag = 0) const;
  MPI_Request start_send(const Bytes& data, int tag = 0) const;
  MPI_Request start_receive(Bytes& data, int tag = 0) const;

  /// Receives with room to spare, and checks the data and the status.
  void expect_message(const Bytes& expected, int tag, int source_asked, int tag_asked) const;
  /// After a probe, which on MPICH 5 over OFI leaves it to chance whether the status says cancelled.
  void expect_match(const MPI_Status& status, std::size_t bytes, int tag) const;
  void expect_status(const MPI_Status& status, std::size_t bytes, int tag) const;

  /// Both wait inside the host, where Tutti cannot work.
  void meet() const { TUTTI_NATIVE(Barrier)(comm); }

  /// How often the error handler has run since the last time.
  static int take_errors();
  static int class_of(int code);

  /// MPICH 5 returns success from a call that has failed, once a handler of the program's has run.
  bool host_forgets_errors() const;

  MPI_Comm comm = MPI_COMM_NULL;
  int me = 0;
  int peer = 0;
};

}  // namespace tutti::mpi_test
