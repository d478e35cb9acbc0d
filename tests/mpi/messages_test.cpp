#include <numeric>
#include <thread>

#include "mpi/support/post.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

using Messages = PairTest;
using MessageThreads = PairTest;

TEST_F(Messages, OfEverySizeArriveAndLargeOnesTravelAsRtsMessages) {
  for (const int bytes : message_sizes) {
    for (const int sender : {0, 1}) {
      if (me == sender) send(text(me, bytes), 3);
      if (me == sender) continue;
      if (bytes >= 4096) expect_rts(3);
      expect_message(text(peer, bytes), 3, peer, 3);
    }
  }
}

TEST_F(Messages, SmallAndLargeOnesKeepTheirOrderUnderWildcards) {
  Random random(1);
  std::vector<Bytes> all;
  all.reserve(400);
  // More than the rendezvous protocol has slots for.
  for (int i = 0; i < 400; ++i)
    all.push_back(text(0, i % 50 == 0 ? 300'000 : random.among(std::array{8, 32, 4500, 9000}), i));
  std::vector<MPI_Request> requests;
  for (std::size_t i = 0; me == 0 && i < all.size(); ++i)
    requests.push_back(start_send(all[i], static_cast<int>(i % 3)));
  meet();
  for (std::size_t i = 0; me == 1 && i < all.size(); ++i)
    expect_message(all[i], static_cast<int>(i % 3), MPI_ANY_SOURCE, MPI_ANY_TAG);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

TEST_F(Messages, TheBytesOfAnRtsThatWasOpenedAreJustData) {
  if (options().bare) GTEST_SKIP();
  const Bytes large = text(0, 5000);
  Bytes rts(rts_bytes);
  // A tool that sits behind Tutti sees such bytes.
  if (me == 0) send(large);
  if (me == 1) TUTTI_NATIVE(Recv)(rts.data(), rts_bytes, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
  TUTTI_NATIVE(Bcast)(rts.data(), rts_bytes, MPI_BYTE, 1, comm);
  // They are meant for rank 1, and open only once.
  me == 1 ? send(rts) : expect_message(rts, 0, peer, 0);
  me == 0 ? send(rts) : expect_message(large, 0, peer, 0);
  me == 0 ? send(rts) : expect_message(rts, 0, peer, 0);
}

TEST_F(Messages, GoBetweenAnyTwoLayoutsWhoseTypesAreFreedMeanwhile) {
  for (const int ints : {3, 700, 30'000}) {
    const std::size_t kinds = [] {
      TypePool pool;
      return layouts_of_ints(pool).size();
    }();
    for (std::size_t kind = 0; kind < kinds; ++kind) {
      TypePool pool;
      const std::vector<MPI_Datatype> layouts = layouts_of_ints(pool);
      MPI_Datatype from = layouts[kind];
      MPI_Datatype to = layouts[(kind * 7 + ints) % kinds];
      const std::size_t unit = std::lcm(bytes_in(from), bytes_in(to));
      const std::size_t bytes = (ints * sizeof(int) / unit + 1) * unit;
      MPI_Datatype own = me == 0 ? from : to;
      const Block block{0, static_cast<int>(bytes / bytes_in(own)), own};
      Buffer buffer({block}, {}, filler_for(me, me == 1));
      if (me == 0) buffer.write(block, text(0, bytes));

      MPI_Datatype passing = MPI_DATATYPE_NULL;
      MPI_Type_dup(own, &passing);
      MPI_Request request = MPI_REQUEST_NULL;
      me == 0 ? MPI_Isend(buffer.address(), block.count, passing, peer, 0, comm, &request)
              : MPI_Irecv(buffer.address(), block.count, passing, peer, 0, comm, &request);
      MPI_Type_free(&passing);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      EXPECT_EQ(difference(buffer.read(block), text(0, bytes)), "") << name_of_type(from) << " to " << name_of_type(to);
      EXPECT_EQ(buffer.find_stray_write(), "");
    }
  }
}

TEST_F(Messages, ArriveInElementsThatAnRtsWouldSplit) {
  struct Pair {
    char letter;
    double number;
  };
  TypePool pool;
  const std::array lengths = {1, 1};
  const std::array<MPI_Aint, 2> offsets = {0, offsetof(Pair, number)};
  const std::array types = {MPI_CHAR, MPI_DOUBLE};
  MPI_Datatype pair = pool.make(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), types.data());
  std::vector<Pair> pairs(1000, {static_cast<char>(me), me + 0.5});
  MPI_Status status{};
  MPI_Sendrecv_replace(pairs.data(), 1000, pair, peer, 0, peer, 0, comm, &status);
  int count = 0;
  MPI_Get_count(&status, pair, &count);
  EXPECT_EQ(count, 1000);
  EXPECT_EQ(std::ranges::count(pairs, peer + 0.5, &Pair::number), 1000);
}

TEST_F(Messages, SendrecvExchangesUnequalSizesAndReplaces) {
  for (std::size_t i = 0; i < message_sizes.size(); ++i) {
    const auto size_from = [&](int rank) { return message_sizes[(i + 3 * rank) % message_sizes.size()]; };
    const Bytes out = text(me, size_from(me));
    Bytes in(size_from(peer));
    MPI_Status status{};
    MPI_Sendrecv(out.data(), size_from(me), MPI_BYTE, peer, me, in.data(), size_from(peer), MPI_BYTE, peer, peer, comm,
                 &status);
    expect_status(status, in.size(), peer);
    EXPECT_EQ(difference(in, text(peer, in.size())), "");

    Bytes both = text(me, message_sizes[i]);
    MPI_Sendrecv_replace(both.data(), message_sizes[i], MPI_BYTE, peer, 0, MPI_ANY_SOURCE, 0, comm, &status);
    expect_status(status, both.size(), 0);
    EXPECT_EQ(difference(both, text(peer, both.size())), "");
#if MPI_VERSION >= 4
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isendrecv_replace_c(both.data(), message_sizes[i], MPI_BYTE, peer, 0, peer, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(difference(both, text(me, both.size())), "");
#endif
  }
}

// The standard forbids this, and benchmarks of bandwidth do it.
TEST_F(Messages, AWindowOfReceivesMayShareOneBuffer) {
  constexpr int window = 64;
  for (const int bytes : {4500, 40'000, 100}) {
    const Bytes out = text(me, bytes);
    for (const bool is_persistent : {false, true, false}) {
      Bytes in(std::max(bytes, 4500));
      std::vector<MPI_Request> receives(window);
      for (MPI_Request& request : receives) {
        (is_persistent ? MPI_Recv_init : MPI_Irecv)(in.data(), static_cast<int>(in.size()), MPI_BYTE, peer, 0, comm,
                                                    &request);
      }
      if (is_persistent) MPI_Startall(window, receives.data());
      std::vector<MPI_Request> sends(window);
      for (MPI_Request& request : sends) request = start_send(out);
      std::ranges::reverse(receives);
      for (MPI_Request& request : receives) {
        MPI_Status status{};
        MPI_Wait(&request, &status);
        expect_status(status, bytes, 0);
        if (is_persistent) MPI_Request_free(&request);
      }
      MPI_Waitall(window, sends.data(), MPI_STATUSES_IGNORE);
      in.resize(bytes);
      EXPECT_EQ(difference(in, text(peer, bytes)), "");
      meet();
    }
  }
  const Bytes out = text(me, 50'000);
  MPI_Request request = start_send(out);
  expect_rts();
  expect_message(text(peer, out.size()), 0, peer, 0);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_F(Messages, OneThatIsTooLongIsAnErrorOfTheReceiveAlone) {
  for (const int room : {rts_bytes, 100, 4500, 70'000}) {
    for (const bool waits_later : {false, true}) {
      const Bytes message = text(0, 100'000);
      if (me == 0) send(message);
      if (me == 0) continue;
      Bytes received(room + 1, 0xee);
      MPI_Request request = MPI_REQUEST_NULL;
      if (waits_later) MPI_Irecv(received.data(), room, MPI_BYTE, peer, 0, comm, &request);
      const int code = waits_later ? MPI_Wait(&request, MPI_STATUS_IGNORE)
                                   : MPI_Recv(received.data(), room, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
      EXPECT_EQ(class_of(code), MPI_ERR_TRUNCATE);
      EXPECT_EQ(take_errors(), 1);
      Bytes expected(message.begin(), message.begin() + room);
      expected.push_back(0xee);
      EXPECT_EQ(difference(received, expected), "") << "with room for " << room;
    }
  }
}

TEST_F(Messages, AnInvalidTagIsReportedAndLeavesNothingBehind) {
  TUTTI_NATIVE(Send)(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, -7, comm);
  if (take_errors() == 0) GTEST_SKIP() << "the host was built without its checks";
  const bool is_forgotten = host_forgets_errors();
  Bytes data = text(me, 50'000);
  MPI_Request request = MPI_REQUEST_NULL;
  int named = 0;
  const auto count = [&](int code) { named += is_forgotten || class_of(code) == MPI_ERR_TAG; };
  for (int round = 0; round < 200; ++round) {
    MPI_Message message = MPI_MESSAGE_NULL;
    count(MPI_Isend(data.data(), 50'000, MPI_BYTE, peer, -7, comm, &request));
    count(MPI_Send_init(data.data(), 50'000, MPI_BYTE, peer, -7, comm, &request));
    count(MPI_Recv(data.data(), 50'000, MPI_BYTE, peer, -7, comm, MPI_STATUS_IGNORE));
    count(MPI_Recv_init(data.data(), 50'000, MPI_BYTE, peer, -7, comm, &request));
    count(MPI_Irecv(data.data(), 100, MPI_BYTE, peer, -7, comm, &request));
    count(MPI_Probe(peer, -7, comm, MPI_STATUS_IGNORE));
    count(MPI_Mprobe(peer, -7, comm, &message, MPI_STATUS_IGNORE));
    EXPECT_EQ(request, MPI_REQUEST_NULL);
  }
  // Once an attribute's callback has failed, MPICH 4.0 gives a few of all later errors that one's class.
  EXPECT_GE(named, mpi_is("MPICHVersion:4.0") ? 1260 : 1400);
  EXPECT_EQ(take_errors(), 1400);
  request = start_send(data);
  expect_rts();
  expect_message(text(peer, 50'000), 0, peer, 0);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_F(Messages, AFailureInTheFirstCallOnACommunicatorReachesItsHandler) {
  if (options().bare || !host_packs_darrays()) GTEST_SKIP();
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm fresh = MPI_COMM_NULL;
  MPI_Comm_group(comm, &group);
  MPI_Comm_create(comm, group, &fresh);
  MPI_Comm_set_errhandler(fresh, MPI_ERRORS_RETURN);
  TypePool pool;
  int unused = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  EXPECT_EQ(class_of(MPI_Isend(&unused, 1, unreadable_type(pool), peer, 0, fresh, &request)), MPI_ERR_INTERN);
  MPI_Comm_free(&fresh);
  MPI_Group_free(&group);
}

TEST_F(Messages, SynchronousAndBufferedSendsKeepTheirMeaningAndTheirPlace) {
  const Bytes message = text(0, 60'000);
  Bytes space(message.size() + MPI_BSEND_OVERHEAD);
  std::array<MPI_Request, 2> requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
  if (me == 0) {
    MPI_Bsend(message.data(), 60'000, MPI_BYTE, peer, 1, comm);
    MPI_Issend(message.data(), 60'000, MPI_BYTE, peer, 2, comm, &requests[0]);
    requests[1] = start_send(message, 3);
  }
  if (me == 1) MPI_Probe(peer, 3, comm, MPI_STATUS_IGNORE);
  meet();
  int is_done = 0;
  if (me == 0) MPI_Test(&requests[0], &is_done, MPI_STATUS_IGNORE);
  EXPECT_FALSE(is_done);
  meet();
  for (int tag = 1; me == 1 && tag <= 3; ++tag) expect_message(message, tag, peer, MPI_ANY_TAG);
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  void* address = nullptr;
  int bytes = 0;
  MPI_Buffer_detach(&address, &bytes);
}

TEST_F(Messages, FinishWhileTheOtherSideIsBlockedInsideTheHost) {
  for (const int bytes : message_sizes) {
    for (const int blocked : {0, 1}) {
      Bytes data = me == 0 ? text(0, bytes) : Bytes(bytes);
      MPI_Request request = me == 0 ? start_send(data) : start_receive(data);
      if (me == blocked) meet();
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      EXPECT_EQ(difference(data, text(0, bytes)), "");
      std::ranges::fill(data, 0);
      if (me != blocked) meet();
    }
  }
}

TEST_F(Messages, CrossAnIntercommunicatorAndGoToNobodyOrOneself) {
  MPI_Comm inter = MPI_COMM_NULL;
  MPI_Intercomm_create(MPI_COMM_SELF, 0, comm, peer, 9, &inter);
  const Bytes out = text(me, 50'000);
  const auto exchange = [&](MPI_Comm on, int other) {
    Bytes in(out.size());
    MPI_Sendrecv(out.data(), 50'000, MPI_BYTE, other, 0, in.data(), 50'000, MPI_BYTE, other, 0, on, MPI_STATUS_IGNORE);
    return in;
  };
  EXPECT_EQ(difference(exchange(inter, 0), text(peer, out.size())), "");
  EXPECT_EQ(difference(exchange(comm, me), out), "");
  EXPECT_EQ(difference(exchange(comm, MPI_PROC_NULL), Bytes(out.size())), "");
  MPI_Comm_free(&inter);
}

TEST_F(MessageThreads, ProbeReceiveAndSendAtOnce) {
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int tag = 0; tag < 3; ++tag) {
    threads.emplace_back([this, tag] {
      Random random(tag);
      for (int round = 0; round < 60; ++round) {
        const int bytes = random.among(message_sizes);
        const Bytes out = text(me, bytes, tag);
        MPI_Request request = start_send(out, tag);
        MPI_Status status{};
        if (tag > 0) MPI_Probe(peer, tag, comm, &status);
        if (tag > 0) expect_match(status, bytes, tag);
        expect_message(text(peer, bytes, tag), tag, peer, tag);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      }
    });
  }
}

}  // namespace
}  // namespace tutti::mpi_test
