#include "mpi/support/post.hpp"

#include <atomic>

#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

std::atomic<int> errors = 0;

void count_error(MPI_Comm*, int*, ...) { ++errors; }  // NOLINT(readability-non-const-parameter)

}  // namespace

void PairTest::SetUp() {
  // In reverse, so that ranks in it differ from those on the node.
  MPI_Comm_split(MPI_COMM_WORLD, rank_in() < 2 ? 0 : MPI_UNDEFINED, -rank_in(), &comm);
  if (comm == MPI_COMM_NULL) GTEST_SKIP();
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(count_error, &handler);
  // Some hosts report the errors of requests to the world.
  for (MPI_Comm each : {comm, MPI_COMM_WORLD}) MPI_Comm_set_errhandler(each, handler);
  MPI_Errhandler_free(&handler);
  me = rank_in(comm);
  peer = 1 - me;
  MPI_Barrier(comm);
  expect_message_path(Path::either);
}

void PairTest::TearDown() {
  EXPECT_EQ(take_errors(), 0);
  if (comm != MPI_COMM_NULL) expect_message_path(is_on_one_node(comm) ? Path::tutti : Path::either);
  if (comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
  MPI_Barrier(MPI_COMM_WORLD);
}

void PairTest::send(const Bytes& data, int tag) const {
  EXPECT_EQ(MPI_Send(data.data(), static_cast<int>(data.size()), MPI_BYTE, peer, tag, comm), MPI_SUCCESS);
}

MPI_Request PairTest::start_send(const Bytes& data, int tag) const {
  MPI_Request request = MPI_REQUEST_NULL;
  EXPECT_EQ(MPI_Isend(data.data(), static_cast<int>(data.size()), MPI_BYTE, peer, tag, comm, &request), MPI_SUCCESS);
  return request;
}

MPI_Request PairTest::start_receive(Bytes& data, int tag) const {
  MPI_Request request = MPI_REQUEST_NULL;
  EXPECT_EQ(MPI_Irecv(data.data(), static_cast<int>(data.size()), MPI_BYTE, peer, tag, comm, &request), MPI_SUCCESS);
  return request;
}

void PairTest::expect_match(const MPI_Status& status, std::size_t bytes, int tag) const {
  int count = -1;
  MPI_Get_count(&status, MPI_BYTE, &count);
  EXPECT_EQ(count, bytes);
  EXPECT_EQ(status.MPI_SOURCE, peer);
  EXPECT_EQ(status.MPI_TAG, tag);
}

void PairTest::expect_status(const MPI_Status& status, std::size_t bytes, int tag) const {
  expect_match(status, bytes, tag);
  int is_cancelled = 1;
  MPI_Test_cancelled(&status, &is_cancelled);
  EXPECT_FALSE(is_cancelled);
}

void PairTest::expect_message(const Bytes& expected, int tag, int source_asked, int tag_asked) const {
  Bytes padded = expected;
  padded.resize(expected.size() + 5, 0xee);
  Bytes received(padded.size(), 0xee);
  MPI_Status status{};
  EXPECT_EQ(
      MPI_Recv(received.data(), static_cast<int>(received.size()), MPI_BYTE, source_asked, tag_asked, comm, &status),
      MPI_SUCCESS);
  expect_status(status, expected.size(), tag);
  EXPECT_EQ(difference(received, padded), "") << expected.size() << " bytes";
}

int PairTest::take_errors() { return errors.exchange(0); }

bool PairTest::host_forgets_errors() const {
  const int code = TUTTI_NATIVE(Send)(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, -7, comm);
  return take_errors() > 0 && code == MPI_SUCCESS;
}

int PairTest::class_of(int code) {
  int error_class = MPI_SUCCESS;
  MPI_Error_class(code, &error_class);
  return error_class;
}

}  // namespace tutti::mpi_test
