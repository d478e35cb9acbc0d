#include "mpi/support/post.hpp"

namespace tutti::mpi_test {
namespace {

using Probes = PairTest;

TEST_F(Probes, GiveTheTrueLengthAsOftenAsTheyAreAsked) {
  for (const int bytes : message_sizes) {
    const Bytes out = text(me, bytes);
    MPI_Request request = start_send(out, 5);
    MPI_Status status{};
    for (int found = 0; found == 0;) MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &found, &status);
    expect_match(status, bytes, 5);
    MPI_Probe(peer, 5, comm, &status);
    expect_match(status, bytes, 5);
    expect_message(text(peer, bytes), 5, MPI_ANY_SOURCE, 5);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    meet();
  }
}

TEST_F(Probes, ForALaterMessageLeaveTheEarlierOnesInOrderForEveryKindOfReceive) {
  const std::array sizes = {8, 5000, 40, 0, 100'000, 64, 7000};
  const std::array tags = {1, 2, 2, 3, 4, 5, 6};
  for (int way = 0; way < 4; ++way) {
    std::vector<Bytes> all;
    std::vector<MPI_Request> requests;
    all.reserve(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i)
      requests.push_back(start_send(all.emplace_back(text(me, sizes[i])), tags[i]));
    MPI_Status status{};
    MPI_Probe(peer, tags.back(), comm, &status);
    expect_match(status, sizes.back(), tags.back());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      Bytes in(sizes[i]);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Message message = MPI_MESSAGE_NULL;
      if (way == 0) MPI_Recv(in.data(), sizes[i], MPI_BYTE, peer, MPI_ANY_TAG, comm, &status);
      if (way == 1) request = start_receive(in, MPI_ANY_TAG);
      if (way == 2) MPI_Recv_init(in.data(), sizes[i], MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
      if (way == 2) MPI_Start(&request);
      if (way == 3) MPI_Mprobe(peer, MPI_ANY_TAG, comm, &message, MPI_STATUS_IGNORE);
      if (way == 3) MPI_Imrecv(in.data(), sizes[i], MPI_BYTE, &message, &request);
      if (way > 0) MPI_Wait(&request, &status);
      if (way == 2) MPI_Request_free(&request);
      expect_status(status, sizes[i], tags[i]);
      EXPECT_EQ(difference(in, text(peer, sizes[i])), "") << "way " << way;
    }
    MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
    meet();
  }
}

TEST_F(Probes, KeepCommunicatorsApart) {
  MPI_Comm other = duplicate(comm);
  const Bytes large = text(me, 9000);
  const Bytes small = text(me, 40, 1);
  std::array<MPI_Request, 2> requests = {start_send(small)};
  MPI_Isend(large.data(), 9000, MPI_BYTE, peer, 0, other, &requests[1]);
  MPI_Status status{};
  MPI_Probe(peer, 0, other, &status);
  expect_match(status, 9000, 0);
  MPI_Probe(peer, 0, comm, &status);
  expect_match(status, 40, 0);
  expect_message(text(peer, 40, 1), 0, peer, 0);
  std::swap(comm, other);
  expect_message(text(peer, 9000), 0, peer, 0);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  MPI_Comm_free(&other);
}

TEST_F(Probes, MatchedMessagesAreReceivedInAnyOrder) {
  std::vector<Bytes> all;
  std::vector<MPI_Request> requests;
  std::array<MPI_Message, message_sizes.size()> messages{};
  MPI_Status status{};
  all.reserve(message_sizes.size());
  for (std::size_t i = 0; i < messages.size(); ++i) {
    requests.push_back(start_send(all.emplace_back(text(me, message_sizes[i]))));
    for (int found = 0; found == 0;) MPI_Improbe(peer, 0, comm, &found, &messages[i], &status);
    expect_match(status, message_sizes[i], 0);
  }
  for (std::size_t i = messages.size(); i-- > 0;) {
    Bytes in(message_sizes[i]);
    MPI_Mrecv(in.data(), message_sizes[i], MPI_BYTE, &messages[i], &status);
    expect_status(status, in.size(), 0);
    EXPECT_EQ(messages[i], MPI_MESSAGE_NULL);
    EXPECT_EQ(difference(in, text(peer, in.size())), "");
  }
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

}  // namespace
}  // namespace tutti::mpi_test
