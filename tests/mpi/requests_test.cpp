#include <dlfcn.h>
#include <malloc.h>

#include <functional>

#include "mpi/support/post.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

using Requests = PairTest;
using List = std::vector<MPI_Request>;
using Statuses = std::vector<MPI_Status>;

/// Each ends some of the list, gives their statuses at their own indices, and returns how many, or MPI_UNDEFINED.
std::vector<std::function<int(List&, Statuses&)>> ways_to_end() {
  const auto any = [](bool waits) {
    return [waits](List& list, Statuses& statuses) {
      const int count = static_cast<int>(list.size());
      int index = 0;
      int flag = 1;
      MPI_Status status{};
      waits ? MPI_Waitany(count, list.data(), &index, &status)
            : MPI_Testany(count, list.data(), &index, &flag, &status);
      if (flag == 0 || index == MPI_UNDEFINED) return flag == 0 ? 0 : MPI_UNDEFINED;
      statuses[index] = status;
      return 1;
    };
  };
  const auto some = [](decltype(&MPI_Waitsome) call) {
    return [call](List& list, Statuses& statuses) {
      std::vector<int> indices(list.size());
      Statuses found(list.size());
      int ended = 0;
      call(static_cast<int>(list.size()), list.data(), &ended, indices.data(), found.data());
      for (int i = 0; i < ended; ++i) statuses[indices[i]] = found[i];
      return ended;
    };
  };
  const auto all = [](bool waits) {
    return [waits](List& list, Statuses& statuses) -> int {
      const int count = static_cast<int>(list.size());
      const int active = count - static_cast<int>(std::ranges::count(list, MPI_REQUEST_NULL));
      if (active == 0) return MPI_UNDEFINED;
      int flag = 1;
      waits ? MPI_Waitall(count, list.data(), statuses.data())
            : MPI_Testall(count, list.data(), &flag, statuses.data());
      return flag != 0 ? active : 0;
    };
  };
  return {any(true), any(false), some(MPI_Waitsome), some(MPI_Testsome), all(true), all(false)};
}

TEST_F(Requests, OfTuttisAndTheHostsMixInEveryWaitAndTest) {
  for (const auto& end_some : ways_to_end()) {
    std::vector<Bytes> out;
    std::vector<Bytes> in;
    List list;
    // A long list, too.
    for (int tag = 0; tag < 20; ++tag) list.push_back(start_receive(in.emplace_back(message_sizes[tag % 10]), tag));
    list.push_back(MPI_REQUEST_NULL);
    for (int tag = 0; tag < 20; ++tag)
      list.push_back(start_send(out.emplace_back(text(me, message_sizes[tag % 10], tag)), tag));
    int sum = me + 1;
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &list.emplace_back());

    Statuses statuses(list.size());
    std::size_t ended = 0;
    for (int more = 0; more != MPI_UNDEFINED; more = end_some(list, statuses)) ended += more;
    EXPECT_EQ(ended, list.size() - 1);
    EXPECT_EQ(std::ranges::count(list, MPI_REQUEST_NULL), list.size());
    EXPECT_EQ(sum, 3);
    for (int tag = 0; tag < 20; ++tag) {
      expect_status(statuses[tag], in[tag].size(), tag);
      EXPECT_EQ(difference(in[tag], text(peer, in[tag].size(), tag)), "");
    }
  }
}

TEST_F(Requests, PolledReceivesEndAsTheirMessagesCome) {
  for (const auto& end_some : ways_to_end()) {
    std::vector<Bytes> in(4, Bytes(40'000));
    const std::array sizes = {40'000, 8, 40, 4500};
    List list(in.size() + 1, MPI_REQUEST_NULL);
    Statuses statuses(list.size());
    for (int tag = 0; me == 1 && tag < 4; ++tag) list[tag] = start_receive(in[tag], tag);
    int flag = 0;
    if (me == 1) MPI_Testall(static_cast<int>(list.size()), list.data(), &flag, statuses.data());
    EXPECT_FALSE(flag);
    meet();
    for (int tag = 3; me == 0 && tag >= 0; --tag) send(text(0, sizes[tag], tag), tag);
    if (me == 0) continue;
    int ended = 0;
    for (int more = 0; more != MPI_UNDEFINED; more = end_some(list, statuses)) ended += more;
    EXPECT_EQ(ended, 4);
    for (int tag = 0; tag < 4; ++tag) {
      expect_status(statuses[tag], sizes[tag], tag);
      in[tag].resize(sizes[tag]);
      EXPECT_EQ(difference(in[tag], text(0, sizes[tag], tag)), "");
    }
  }
}

TEST_F(Requests, OfEveryOwnerInOneListAreAllPolled) {
  for (const auto& end_some : ways_to_end()) {
    Bytes own(1 << 20);
    Bytes native(1 << 20);
    const Bytes out = text(0, own.size());
    // Each ends only if the one before it has been polled.
    if (me == 0) {
      TUTTI_NATIVE(Ssend)(out.data(), 1 << 20, MPI_BYTE, peer, 0, comm);
      MPI_Ssend(out.data(), 1 << 20, MPI_BYTE, peer, 0, comm);
      continue;
    }
    List list = {start_receive(own), MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    TUTTI_NATIVE(Irecv)(native.data(), 1 << 20, MPI_BYTE, peer, 0, comm, &list[1]);
    int queries = 0;
    MPI_Grequest_start([](void* count, MPI_Status*) -> int { return ++*static_cast<int*>(count), MPI_SUCCESS; },
                       [](void*) -> int { return MPI_SUCCESS; }, [](void*, int) -> int { return MPI_SUCCESS; },
                       &queries, &list[2]);
    MPI_Grequest_complete(list[2]);
    for (Statuses statuses(list.size()); end_some(list, statuses) != MPI_UNDEFINED;) {
    }
    EXPECT_GT(queries, 0);
    EXPECT_EQ(difference(own, out) + difference(native, out), "");
  }
}

TEST_F(Requests, APolledReceiveReportsAMessageOfTheHostsThatIsTooLong) {
  if (host_forgets_errors()) GTEST_SKIP() << "the host raises this error on the world";
  // Open MPI writes all of it.
  Bytes data(4200);
  if (me == 0) {
    TUTTI_NATIVE(Send)(data.data(), static_cast<int>(data.size()), MPI_BYTE, peer, 0, comm);
    return;
  }
  std::array list = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  TUTTI_NATIVE(Irecv)(data.data(), 4096, MPI_BYTE, peer, 0, comm, &list[1]);
  int code = MPI_SUCCESS;
  int index = MPI_UNDEFINED;
  for (int flag = 0; flag == 0;) code = MPI_Testany(2, list.data(), &index, &flag, MPI_STATUS_IGNORE);
  EXPECT_EQ(class_of(code), MPI_ERR_TRUNCATE);
  EXPECT_EQ(take_errors(), 1);
  EXPECT_EQ(index, 1);
  EXPECT_EQ(list[1], MPI_REQUEST_NULL);
}

TEST_F(Requests, AnErrorShowsInTheStatusOfTheOneThatHasIt) {
  if (options().any_path && host_forgets_errors()) GTEST_SKIP() << "the host may carry these messages";
  for (const int room : {100, 4500}) {
    const Bytes out = text(me, 5000);
    Bytes whole(5000);
    Bytes part(room);
    std::array list = {start_receive(whole), start_receive(part), start_send(out), start_send(out)};
    std::array<MPI_Status, 4> statuses{};
    for (MPI_Status& status : statuses) status.MPI_ERROR = -1;
    EXPECT_EQ(class_of(MPI_Waitall(4, list.data(), statuses.data())), MPI_ERR_IN_STATUS);
    EXPECT_EQ(take_errors(), 1);
    for (int i = 0; i < 4; ++i) EXPECT_EQ(class_of(statuses[i].MPI_ERROR), i == 1 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    EXPECT_EQ(difference(whole, text(peer, 5000)), "");
  }
}

TEST_F(Requests, ThatSucceedSaySoInTheStatusesOfAList) {
  for (const int form : {0, 1, 2}) {
    const Bytes out = text(me, 8);
    Bytes in(8);
    std::array list = {start_receive(in), start_send(out), MPI_REQUEST_NULL};
    if (form == 1) MPI_Ibarrier(comm, &list[2]);
    if (form == 2) TUTTI_NATIVE(Ibarrier)(comm, &list[2]);
    std::array<MPI_Status, 3> statuses{};
    statuses[0].MPI_ERROR = statuses[1].MPI_ERROR = -1;
    MPI_Waitall(3, list.data(), statuses.data());
    EXPECT_EQ(std::tuple(statuses[0].MPI_ERROR, statuses[1].MPI_ERROR), std::tuple(MPI_SUCCESS, MPI_SUCCESS));
  }
}

TEST_F(Requests, PersistentOnesRunAgainAndOutliveTheirCommunicatorAndDatatype) {
  for (const int bytes : {64, 5000, 400'000}) {
    MPI_Comm passing = duplicate(comm);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(bytes, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    Bytes out(bytes);
    Bytes in(bytes);
    std::array<MPI_Request, 2> pair{};
    MPI_Recv_init(in.data(), 1, type, peer, 0, passing, &pair[0]);
    MPI_Send_init(out.data(), 1, type, peer, 0, passing, &pair[1]);
    MPI_Type_free(&type);
    MPI_Comm_free(&passing);
    for (int round = 0; round < 5; ++round) {
      std::ranges::copy(text(me, bytes, round), out.begin());
      MPI_Startall(2, pair.data());
      std::array<MPI_Status, 2> statuses{};
      MPI_Waitall(2, pair.data(), statuses.data());
      expect_status(statuses[0], bytes, 0);
      EXPECT_EQ(difference(in, text(peer, bytes, round)), "");
      MPI_Wait(&pair[0], statuses.data());
      EXPECT_EQ(statuses[0].MPI_TAG, MPI_ANY_TAG) << "an inactive one has the empty status";
    }
    for (MPI_Request& request : pair) MPI_Request_free(&request);
  }
}

TEST_F(Requests, PersistentOnesThatTakeTurnsOnABufferNeedNoMemoryOfTheirOwn) {
  constexpr int bytes = 8 << 20;
  Bytes data(bytes);
  const std::size_t before = mallinfo2().uordblks + mallinfo2().hblkhd;
  std::array<MPI_Request, 4> turns{};
  for (MPI_Request& request : turns) MPI_Recv_init(data.data(), bytes, MPI_BYTE, peer, 0, comm, &request);
  for (MPI_Request& request : turns) {
    MPI_Start(&request);
    send(text(me, 5000));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(difference({data.begin(), data.begin() + 5000}, text(peer, 5000)), "");
  }
  EXPECT_LT(mallinfo2().uordblks + mallinfo2().hblkhd, before + bytes);
  for (MPI_Request& request : turns) MPI_Request_free(&request);
}

TEST_F(Requests, ACancelledReceiveTouchesNothingAndTakesNothing) {
  TypePool pool;
  for (MPI_Datatype type : {MPI_INT, spaced_int(pool)}) {
    for (const int count : {10, 10'000}) {
      Bytes untouched(8 * count, 0xee);
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Irecv(untouched.data(), count, type, peer, 0, comm, &request);
      MPI_Cancel(&request);
      MPI_Status status{};
      MPI_Wait(&request, &status);
      int is_cancelled = 0;
      MPI_Test_cancelled(&status, &is_cancelled);
      EXPECT_TRUE(is_cancelled);
      meet();
      me == 0 ? send(text(0, 9000)) : expect_message(text(0, 9000), 0, peer, 0);
      EXPECT_EQ(untouched, Bytes(8 * count, 0xee));
      meet();
    }
  }
}

TEST_F(Requests, ASendIsCancelledOrReceivedButNotBoth) {
  const Bytes message = text(0, 100'000);
  int is_cancelled = 0;
  if (me == 0) {
    MPI_Request request = start_send(message);
    MPI_Status status{};
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
  }
  TUTTI_NATIVE(Bcast)(&is_cancelled, 1, MPI_INT, 0, comm);
  if (me == 1 && is_cancelled == 0) expect_message(message, 0, peer, 0);
  me == 0 ? send(text(0, 4500)) : expect_message(text(0, 4500), 0, peer, 0);
}

TEST_F(Requests, FreedOnesStillDeliverByTheNextCollectiveOrDisconnection) {
  for (const bool disconnects : {false, true}) {
    MPI_Comm old = std::exchange(comm, duplicate(comm));
    Bytes out = text(me, disconnects ? 5'000'000 : 300'000);
    Bytes in(out.size());
    if (me == 1) sleep_microseconds(5000);
    for (MPI_Request request : {start_receive(in), start_send(out)}) MPI_Request_free(&request);
    if (!disconnects) {
      // By this message the earlier one has come.
      MPI_Sendrecv(nullptr, 0, MPI_BYTE, peer, 0, nullptr, 0, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
      check({Collective::allreduce, comm}, 8);
    }
    if (disconnects) MPI_Comm_disconnect(&comm);
    if (disconnects) std::ranges::fill(out, 0);
    EXPECT_EQ(difference(in, text(peer, in.size())), "");
    if (!disconnects) MPI_Comm_free(&comm);
    comm = old;
    meet();
  }
}

TEST_F(Requests, AFreedReceiveIsFilledByALaterMessageWhileItsSenderIsAway) {
  for (const std::size_t bytes : {300'000, 5'000'000, 68'000'000}) {
    const Bytes out = text(0, bytes);
    for (const bool is_freed_late : {false, true}) {
      Bytes in(me == 1 ? bytes : 0);
      MPI_Request request = me == 0 ? start_send(out) : start_receive(in);
      if (me == 1 && !is_freed_late) MPI_Request_free(&request);
      me == 0 ? send({}, 1) : expect_message({}, 1, peer, 1);
      if (me == 1 && is_freed_late) MPI_Request_free(&request);
      // The end comes last, so it is compared first.
      EXPECT_TRUE(me == 0 || (in.back() == out.back() && in == out)) << bytes;
      meet();
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
  }
}

TEST_F(Requests, AFreedReceiveIsFilledByAProbeThatFindsALaterMessageAtOnce) {
  const Bytes out = text(0, 5'000'000);
  Bytes in(out.size());
  MPI_Request request = me == 0 ? MPI_REQUEST_NULL : start_receive(in);
  meet();
  if (me == 0) request = start_send(out);
  if (me == 0) send({}, 1);
  meet();
  if (me == 1) {
    MPI_Request_free(&request);
    MPI_Probe(peer, 1, comm, MPI_STATUS_IGNORE);
    EXPECT_TRUE(in.back() == out.back() && in == out);
    expect_message({}, 1, peer, 1);
  }
  meet();
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_F(Requests, AFreedReceiveIsFilledBehindManyUnexpectedMessages) {
  Bytes filler(4000);
  int number = me == 0 ? 7 : 0;
  MPI_Request request = MPI_REQUEST_NULL;
  for (int i = 0; i < 1500 && me == 0; ++i) send(filler, 1);
  if (me == 0) send({}, 2);
  if (me == 1) expect_message({}, 2, peer, 2);
  if (me == 1) MPI_Irecv(&number, 1, MPI_INT, peer, 0, comm, &request);
  if (me == 1) MPI_Request_free(&request);
  meet();
  if (me == 0) MPI_Send(&number, 1, MPI_INT, peer, 0, comm);
  meet();
  MPI_Ibarrier(comm, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(number, 7);
  for (int i = 0; i < 1500 && me == 1; ++i) expect_message(filler, 1, peer, 1);
}

TEST_F(Requests, FreedOnesDoNotHoldUpAnotherCommunicatorThatHasGotTheirHandle) {
  for (const bool is_freed_late : {false, true}) {
    MPI_Comm first = duplicate(comm);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(nullptr, 0, MPI_INT, peer, 0, first, &request);
    if (!is_freed_late) MPI_Request_free(&request);
    MPI_Comm_free(&first);
    MPI_Comm second = duplicate(comm);
    if (is_freed_late) MPI_Request_free(&request);
    EXPECT_EQ(MPI_Comm_disconnect(&second), MPI_SUCCESS);
  }
}

TEST_F(Requests, GetStatusShowsTheDataAndLeavesTheRequest) {
  const Bytes out = text(me, 300'000);
  Bytes in(out.size());
  std::array pair = {start_receive(in, 4), start_send(out, 4)};
  MPI_Status status{};
  for (int flag = 0; flag == 0;) MPI_Request_get_status(pair[0], &flag, &status);
  expect_status(status, in.size(), 4);
  EXPECT_EQ(difference(in, text(peer, in.size())), "");
#if MPI_VERSION > 4 || (MPI_VERSION == 4 && MPI_SUBVERSION > 0)
  std::array<int, 2> indices{};
  for (int ended = 0; ended < 2;)
    MPI_Request_get_status_some(2, pair.data(), &ended, indices.data(), MPI_STATUSES_IGNORE);
#endif
  MPI_Wait(&pair[0], &status);
  expect_status(status, in.size(), 4);
  MPI_Wait(&pair[1], MPI_STATUS_IGNORE);
}

TEST_F(Requests, GetStatusOfAListSaysThatNoneHasEnded) {
  const auto get_any = reinterpret_cast<decltype(&MPI_Testany)>(dlsym(RTLD_DEFAULT, "MPI_Request_get_status_any"));
  const auto get_some = reinterpret_cast<decltype(&MPI_Testsome)>(dlsym(RTLD_DEFAULT, "MPI_Request_get_status_some"));
  if (get_any == nullptr || get_some == nullptr) GTEST_SKIP() << "the MPI is older than 4.1";
  Bytes in(5000);
  MPI_Request request = start_receive(in);
  int index = 7;
  int flag = 7;
  int ended = 7;
  get_any(1, &request, &index, &flag, MPI_STATUS_IGNORE);
  EXPECT_EQ(std::tuple(index, flag), std::tuple(MPI_UNDEFINED, 0));
  MPI_Status status{};
  get_some(1, &request, &ended, &index, &status);
  EXPECT_EQ(ended, 0);
  MPI_Cancel(&request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

TEST_F(Requests, GetStatusAnySetsTheErrorOfAnEmptyStatusOnly) {
  const auto get_any = reinterpret_cast<decltype(&MPI_Testany)>(dlsym(RTLD_DEFAULT, "MPI_Request_get_status_any"));
  if (get_any == nullptr) GTEST_SKIP() << "the MPI is older than 4.1";
  std::array<MPI_Request, 2> pair = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  int index = 0;
  int flag = 0;
  MPI_Status status{};
  status.MPI_ERROR = MPI_ERR_OTHER;
  get_any(2, pair.data(), &index, &flag, &status);
  EXPECT_EQ(std::tuple(index, flag, status.MPI_TAG, status.MPI_ERROR),
            std::tuple(MPI_UNDEFINED, 1, MPI_ANY_TAG, MPI_SUCCESS));

  const Bytes out = text(me, 8);
  Bytes in(out.size());
  pair[1] = start_receive(in, 4);
  MPI_Request send = start_send(out, 4);
  status.MPI_ERROR = MPI_ERR_OTHER;
  for (flag = 0; flag == 0;) get_any(2, pair.data(), &index, &flag, &status);
  EXPECT_EQ(std::tuple(index, status.MPI_TAG, status.MPI_ERROR), std::tuple(1, 4, MPI_ERR_OTHER));
  MPI_Wait(&pair[1], MPI_STATUS_IGNORE);
  MPI_Wait(&send, MPI_STATUS_IGNORE);
}

}  // namespace
}  // namespace tutti::mpi_test
