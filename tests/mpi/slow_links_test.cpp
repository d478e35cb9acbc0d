// For jobs on several hosts; jobs/test_slow_links.py starts them, and checks the ways that they take.

#include <cmath>
#include <thread>

#include "mpi/support/post.hpp"

namespace tutti::mpi_test {
namespace {

constexpr double tolerance = 1e-4;

using Lossy = PairTest;

std::vector<double> field(std::size_t count) {
  std::vector<double> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = std::sin(0.003 * static_cast<double>(i));
  return values;
}

TEST_F(Lossy, ChangesFloatingPointMessagesWithinTheToleranceAndKeepsNanAndInfinity) {
  TypePool pool;
  std::vector<double> sent = field(120'000);
  sent[50'000] = std::nan("");
  sent[50'003] = -HUGE_VAL;
  for (MPI_Datatype type :
       {MPI_DOUBLE, MPI_C_DOUBLE_COMPLEX, pool.make(MPI_Type_vector, 4, 100, 100, MPI_DOUBLE_PRECISION)}) {
    std::vector<double> received(sent.size());
    const auto count = static_cast<int>(sent.size() * sizeof(double) / bytes_in(type));
    MPI_Sendrecv(sent.data(), count, type, peer, 0, received.data(), count, type, peer, 0, comm, MPI_STATUS_IGNORE);
    double worst = 0;
    for (std::size_t i = 0; i < sent.size(); ++i) {
      if (std::isfinite(sent[i]))
        worst = std::isfinite(received[i]) ? std::max(worst, std::abs(received[i] - sent[i])) : 1;
    }
    EXPECT_LE(worst, tolerance);
    EXPECT_GT(worst, 0);
    EXPECT_TRUE(std::isnan(received[50'000]));
    EXPECT_EQ(received[50'003], -HUGE_VAL);
  }
}

TEST_F(Lossy, LeavesOtherTypesAndCollectivesExact) {
  TypePool pool;
  const std::vector<double> sent = field(60'000);
  const std::array<MPI_Datatype, 2> members = {MPI_DOUBLE, MPI_INT64_T};
  MPI_Datatype mixed = pool.make(MPI_Type_create_struct, 2, std::array{1, 1}.data(),
                                 std::array<MPI_Aint, 2>{0, 8}.data(), members.data());
  std::vector<double> received(sent.size());
  for (MPI_Datatype type : {MPI_BYTE, MPI_PACKED, MPI_INT64_T, mixed}) {
    const auto count = static_cast<int>(sent.size() * sizeof(double) / bytes_in(type));
    MPI_Sendrecv(sent.data(), count, type, peer, 0, received.data(), count, type, peer, 0, comm, MPI_STATUS_IGNORE);
    EXPECT_EQ(received, sent) << name_of_type(type);
  }
  if (me == 1) std::ranges::fill(received, 0);
  MPI_Bcast(received.data(), static_cast<int>(sent.size()), MPI_DOUBLE, 0, comm);
  EXPECT_EQ(received, sent);
}

TEST_F(Lossy, AFreedReceiveIsWholeOnceItsSenderIsKnownToBeDone) {
  const std::vector<double> sent = field(1'000'000);
  std::vector<double> received(sent.size());
  const auto count = static_cast<int>(sent.size());
  if (me == 0) {
    MPI_Send(sent.data(), count, MPI_DOUBLE, peer, 0, comm);
    MPI_Send(nullptr, 0, MPI_INT, peer, 1, comm);
    return;
  }
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(received.data(), count, MPI_DOUBLE, peer, 0, comm, &request);
  MPI_Request_free(&request);
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  MPI_Recv(nullptr, 0, MPI_INT, peer, 1, comm, MPI_STATUS_IGNORE);
  EXPECT_TRUE(std::ranges::equal(received, sent, [](double a, double b) { return std::abs(a - b) <= tolerance; }));
}

TEST(Compressed, CollectivesAreRight) {
  for (const Collective collective : {Collective::bcast, Collective::allgather, Collective::alltoall}) {
    for (const std::size_t bytes : {3000, 200'000}) check({.collective = collective, .root = 1}, bytes);
  }
}

TEST(Multicast, BroadcastsAreRightFromEveryRoot) {
  TypePool pool;
  for (int round = 0; round < 2 * size_of(); ++round) {
    check_movement({.collective = Collective::bcast, .root = round % size_of(), .salt = 1U + round},
                   20'000 + 70'004 * round, {MPI_INT, round % 3 == 0 ? spaced_int(pool) : MPI_INT});
  }
}

TEST(InNetwork, ReductionsAreRightAtEverySize) {
  for (const std::size_t bytes : {4, 4, 256, 32'768, 700'004}) {
    for (int root = 0; root < size_of(); ++root) {
      for (const Collective collective : {Collective::barrier, Collective::allreduce, Collective::reduce})
        check({.collective = collective, .root = root, .in_place = root % 2 == 1}, bytes);
    }
  }
  for (const PredefinedType& type : predefined_types())
    check_reduction({.collective = Collective::allreduce}, 5, predefined_operation(type, operators_for(type).back()));
}

TEST(InNetwork, TwentyCommunicatorsTakeTurnsAtBeingTheBusiest) {
  std::vector<MPI_Comm> comms(20);
  for (MPI_Comm& comm : comms) comm = duplicate();
  for (std::uint64_t round = 0; round < 900; ++round) {
    MPI_Comm comm = comms[round % 3 == 0 ? round / 3 % 20 : 19 - round / 300];
    check({.collective = round % 2 == 0 ? Collective::allreduce : Collective::reduce, .comm = comm, .salt = round}, 8);
  }
  for (MPI_Comm& comm : comms) MPI_Comm_free(&comm);
}

}  // namespace
}  // namespace tutti::mpi_test
