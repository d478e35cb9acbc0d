#include <atomic>
#include <numeric>
#include <thread>

#include "mpi/support/post.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

using Messages = PairTest;
using MessageThreads = PairTest;

TEST_F(Messages, OfEverySizeArrive) {
  for (const int bytes : message_sizes) {
    for (const int sender : {0, 1}) {
      me == sender ? send(text(me, bytes), 3) : expect_message(text(peer, bytes), 3, peer, 3);
    }
  }
}

TEST_F(Messages, SmallAndLargeOnesKeepTheirOrderUnderWildcards) {
  Random random(1);
  std::vector<Bytes> all;
  all.reserve(400);
  // More than the rendezvous protocol has slots for.
  for (int i = 0; i < 400; ++i)
    all.push_back(text(0, i % 50 == 0 ? 300'000 : random.among(std::array{8, 4500, 9000, 20'000}), i));
  std::vector<MPI_Request> requests;
  for (std::size_t i = 0; me == 0 && i < all.size(); ++i)
    requests.push_back(start_send(all[i], static_cast<int>(i % 3)));
  meet();
  for (std::size_t i = 0; me == 1 && i < all.size(); ++i)
    expect_message(all[i], static_cast<int>(i % 3), MPI_ANY_SOURCE, MPI_ANY_TAG);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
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

TEST_F(Messages, ArriveInElementsThatAFragmentSplits) {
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
}

TEST_F(Messages, OneThatIsTooLongIsAnErrorOfTheReceiveAlone) {
  const bool may_be_forgotten = !is_on_one_node(comm) && host_forgets_errors();
  for (const int room : {0, 100, 4500, 70'000}) {
    for (const bool waits_later : {false, true}) {
      const Bytes message = text(0, 100'000);
      if (me == 0) send(message);
      if (me == 0) continue;
      Bytes received(room + 1, 0xee);
      MPI_Request request = MPI_REQUEST_NULL;
      if (waits_later) MPI_Irecv(received.data(), room, MPI_BYTE, peer, 0, comm, &request);
      const int code = waits_later ? MPI_Wait(&request, MPI_STATUS_IGNORE)
                                   : MPI_Recv(received.data(), room, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
      EXPECT_TRUE(class_of(code) == MPI_ERR_TRUNCATE || (may_be_forgotten && code == MPI_SUCCESS)) << code;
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
  expect_message_path(Path::host);
  request = start_send(data);
  expect_message(text(peer, 50'000), 0, peer, 0);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_F(Messages, AFailureInTheFirstCallOnACommunicatorReachesItsHandler) {
  if (options().bare) GTEST_SKIP();
  if (!host_packs_darrays()) GTEST_SKIP() << "the host refuses such a type";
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
  expect_message_path(Path::host);
}

// In Open MPI this address is 1, as is that of an empty vector of Rust's.
TEST_F(Messages, ThatAreEmptyMayLieAtTheAddressOfInPlace) {
  if (me == 1) return expect_message({}, 0, peer, 0);
  EXPECT_EQ(MPI_Send(MPI_IN_PLACE, 0, MPI_BYTE, peer, 0, comm), MPI_SUCCESS);
}

TEST_F(Messages, InADeleteCallbackArriveAlthoughTheMpiDefersItOnOneRank) {
  const auto exchange = [](MPI_Comm dying, int, void* value, void*) {
    const int other = 1 - rank_in(dying);
    return MPI_Sendrecv(&other, 1, MPI_INT, other, 0, value, 1, MPI_INT, other, 0, dying, MPI_STATUS_IGNORE);
  };
  int key = 0;
  int received = -1;
  MPI_Comm dying = duplicate(comm);
  MPI_Request holder = MPI_REQUEST_NULL;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, exchange, &key, nullptr);
  MPI_Comm_set_attr(dying, key, &received);
  if (me == 0) TUTTI_NATIVE(Recv_init)(nullptr, 0, MPI_INT, peer, 1, dying, &holder);
  MPI_Comm_free(&dying);
  if (me == 0) MPI_Request_free(&holder);
  EXPECT_EQ(received, me);
  MPI_Comm_free_keyval(&key);
}

TEST_F(Messages, MayEndInTheMiddleOfAnElement) {
  TypePool pool;
  MPI_Datatype triple = pool.make(MPI_Type_vector, 3, 1, 2, MPI_INT);
  for (const int ints : {4, 30'001}) {
    std::vector<int> data(5 * 10'001, me == 0 ? 7 : -1);
    MPI_Status status{};
    if (me == 0) MPI_Send(data.data(), ints, MPI_INT, peer, 0, comm);
    if (me == 0) continue;
    MPI_Recv(data.data(), 10'001, triple, peer, 0, comm, &status);
    int count = 0;
    int elements = 0;
    MPI_Get_count(&status, triple, &count);
    MPI_Get_elements(&status, triple, &elements);
    EXPECT_EQ(std::tuple(count, elements), std::tuple(MPI_UNDEFINED, ints));
    EXPECT_EQ(std::ranges::count(data, 7), ints);
    EXPECT_EQ(data[ints / 3 * 5], 7);
  }
}

// The standard calls this unsafe, and programs do it.
TEST_F(Messages, OfASizeThatMpisBufferMayBeSentHeadToHead) {
  if (options().bare || options().any_path) return;
  for (const int bytes : {8, 4000, 12'000, 64 << 10}) {
    for (int tag = 0; tag < 200; ++tag) send(text(me, bytes, tag), tag);
    for (int tag = 0; tag < 200; ++tag) expect_message(text(peer, bytes, tag), tag, peer, tag);
  }
}

TEST_F(Messages, ThatAreBufferedOutliveTheirBuffer) {
  constexpr int bytes = 3'000'000;
  if (me == 1) {
    sleep_microseconds(10'000);
    return expect_message(text(0, bytes), 0, peer, 0);
  }
  Bytes data = text(0, bytes);
  Bytes space(bytes + MPI_BSEND_OVERHEAD);
  MPI_Buffer_attach(space.data(), static_cast<int>(space.size()));
  MPI_Bsend(data.data(), bytes, MPI_BYTE, peer, 0, comm);
  std::ranges::fill(data, 0);
  void* address = nullptr;
  int detached = 0;
  MPI_Buffer_detach(static_cast<void*>(&address), &detached);
  EXPECT_EQ(address, space.data());
  std::ranges::fill(space, 0);
}

TEST_F(MessageThreads, OneCancelsTheReceiveThatAnotherWaitsFor) {
  for (const int pause : {0, 100, 20'000}) {
    Bytes room(8);
    MPI_Request request = start_receive(room);
    std::jthread canceller([pause, same = request]() mutable {
      sleep_microseconds(pause);
      MPI_Cancel(&same);
    });
    MPI_Status status{};
    MPI_Wait(&request, &status);
    int is_cancelled = 0;
    MPI_Test_cancelled(&status, &is_cancelled);
    EXPECT_TRUE(is_cancelled);
  }
}

TEST_F(MessageThreads, OneMakesRequestsWhileAnotherCallsFromACallback) {
  // The others refuse calls from there.
  if (!mpi_is("OpenMPI") && !mpi_is("Intel")) return;
  std::atomic<int> probes = 0;
  std::jthread other([&](const std::stop_token& stop) {
    const auto probe = [](void* count) {
      int flag = 0;
      ++*static_cast<std::atomic<int>*>(count);
      return MPI_Iprobe(MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    };
    do {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Grequest_start([](void*, MPI_Status*) -> int { return MPI_SUCCESS; }, probe,
                         [](void*, int) -> int { return MPI_SUCCESS; }, &probes, &request);
      MPI_Grequest_complete(request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    } while (!stop.stop_requested());
  });
  std::vector<MPI_Request> requests(30'000);
  for (MPI_Request& request : requests) MPI_Recv_init(nullptr, 0, MPI_INT, peer, 0, comm, &request);
  for (MPI_Request& request : requests) MPI_Request_free(&request);
  other = {};
  EXPECT_GT(probes, 0);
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
