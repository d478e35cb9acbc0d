// Messages in device memory. jobs/test_gpu.py checks the paths that they take.

#include <deque>
#include <thread>

#include "mpi/support/device_messages.hpp"

namespace tutti::mpi_test {
namespace {

using AwareHost = DeviceMessages;
using OldGpu = DeviceMessages;
using DeviceIpc = DeviceMessages;
using DeviceThreads = DeviceMessages;
using DeviceStreams = DeviceMessages;
using ManagedMemory = DeviceMessages;
using FailingQueries = DeviceMessages;

TEST_F(DeviceMessages, HaveTheBytesThatPackAndUnpackFindInRandomTypes) {
  Random random(options().seed);
  for (int round = 0; round < 300; ++round) {
    TypePool types;
    MPI_Datatype base =
        random.among(std::array<MPI_Datatype, 5>{MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_SHORT_INT});
    MPI_Datatype layout = random_layout(types, random, base, 1 + round % 4);
    const int count = 1 + random.between(0, 9000) / static_cast<int>(bytes_in(layout));
    Letter letter(count, layout);
    const Bytes message = text(0, letter.bytes(), round);
    // Only one end has the layout, so a mistake in it cannot undo itself.
    Letter plain(static_cast<int>(message.size()), MPI_PACKED, round % 4 < 2 ? Where::host : Where::device);
    hand_over(me == round % 2 ? letter : plain, message);
  }
}

TEST_F(DeviceMessages, GoInEveryModeAndLeaveTheRestOfALongerBuffer) {
  using Blocking = decltype(&MPI_Send);
  using Later = decltype(&MPI_Isend);
  const std::array<Blocking, 4> blocking = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
  const std::array<Later, 8> later = {MPI_Isend,     MPI_Issend,     MPI_Ibsend,     MPI_Irsend,
                                      MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init};
  std::vector<char> attached(1 << 20);
  MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size()));
  for (const Where where : {Where::device, Where::pooled, Where::managed, Where::pinned}) {
    for (std::size_t mode = 0; mode < blocking.size() + later.size(); ++mode) {
      const int count = mode % 2 == 0 ? 1 : 300;
      Letter letter(count + 2 * me, rows, where);
      const Bytes message = text(0, count * bytes_in(rows), static_cast<int>(mode));
      MPI_Request request = me == 1 ? start_receiving(letter, 5) : MPI_REQUEST_NULL;
      meet();
      if (me == 0) letter.write(message);
      if (me == 0 && mode < 4) blocking[mode](letter.data(), count, rows, peer, 5, comm);
      if (me == 0 && mode >= 4) later[mode - 4](letter.data(), count, rows, peer, 5, comm, &request);
      if (me == 0 && mode >= 8) MPI_Start(&request);
      MPI_Status status{};
      wait(request, &status);
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
      if (me == 1) expect_status(status, message.size(), 5);
      letter.expect(message);
    }
  }
  void* detached = nullptr;
  int bytes = 0;
  MPI_Buffer_detach(&detached, &bytes);
}

TEST_F(DeviceMessages, ArriveThroughEveryKindOfReceive) {
  for (int kind = 0; kind < 8; ++kind) {
    const int count = kind % 2 == 0 ? 2 : 200;
    Letter letter(count + me, rows);
    const Bytes message = text(0, count * bytes_in(rows), kind);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Message matched = MPI_MESSAGE_NULL;
    if (me == 0) {
      letter.write(message);
      request = start_sending(letter);
    } else if (kind < 2) {
      MPI_Recv(letter.data(), letter.count, rows, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    } else if (kind < 6) {
      MPI_Mprobe(peer, 0, comm, &matched, MPI_STATUS_IGNORE);
      kind < 4 ? MPI_Mrecv(letter.data(), letter.count, rows, &matched, MPI_STATUS_IGNORE)
               : MPI_Imrecv(letter.data(), letter.count, rows, &matched, &request);
    } else {
      request = start_receiving(letter);
      for (int is_done = 0; is_done == 0;) MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
      letter.expect(message);
    }
    wait(request);
    letter.expect(message);
  }
}

TEST_F(DeviceMessages, AreExchangedAlsoInOneBufferAndWithNobody) {
  for (const int count : {1, 200}) {
    Letter out(count, rows);
    Letter in(count + 1, rows, me == 0 ? Where::device : Where::host);
    out.write(text(me, out.bytes()));
    const auto exchange = [&](int to, int from) {
      MPI_Sendrecv(out.data(), count, rows, to, 0, in.data(), in.count, rows, from, 0, comm, MPI_STATUS_IGNORE);
    };
    exchange(MPI_PROC_NULL, MPI_PROC_NULL);
    in.expect({});
    exchange(peer, peer);
    in.expect(text(peer, out.bytes()));
    MPI_Sendrecv_replace(out.data(), count, rows, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE);
    expect_message_path(Path::host);
    MPI_Sendrecv_replace(out.data(), count, rows, peer, 0, peer, 0, comm, MPI_STATUS_IGNORE);
    out.expect(text(peer, out.bytes()));
#if MPI_VERSION >= 4
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isendrecv_c(out.data(), count, rows, peer, 0, in.data(), in.count, rows, peer, 0, comm, &request);
    wait(request);
    in.expect(text(me, out.bytes()));
#endif
  }
}

TEST_F(DeviceMessages, ToNobodyMayNameAnyAddress) {
  const gpu_test::ProgramMemory memory(Where::device, sizeof(int));
  int value = me;
  memory.write(0, &value, sizeof value);
  for (unsigned char* outside : {memory.data() + sizeof value, memory.data() - 3 * 40 * sizeof value - 60}) {
    MPI_Recv(outside, 1, rows, MPI_PROC_NULL, 0, comm, MPI_STATUS_IGNORE);
    MPI_Send(outside, 1, MPI_INT, MPI_PROC_NULL, 0, comm);
  }
  MPI_Sendrecv(memory.data(), 1, MPI_INT, peer, 0, &value, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
  EXPECT_EQ(value, peer);
  expect_message_path(Path::either);
}

TEST_F(DeviceMessages, OfPersistentRequestsAreReadAtEachStart) {
  std::deque<Letter> letters;
  std::array<MPI_Request, 3> requests{};
  for (int i = 0; i < 3; ++i) {
    const Letter& letter = letters.emplace_back(1 + 100 * i, i < 2 ? rows : MPI_INT);
    me == 0 ? MPI_Send_init(letter.data(), letter.count, letter.type, peer, i, comm, &requests[i])
            : MPI_Recv_init(letter.data(), letter.count, letter.type, peer, i, comm, &requests[i]);
  }
  Letter to_itself(200, rows);
  MPI_Request own = MPI_REQUEST_NULL;
  MPI_Send_init(to_itself.data(), to_itself.count, rows, me, 9, comm, &own);
  for (int round = 0; round < 3; ++round) {
    for (Letter& letter : letters) letter.write(text(me, letter.bytes(), round));
    MPI_Startall(3, requests.data());
    MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
    for (Letter& letter : letters) letter.expect(text(0, letter.bytes(), round));

    Bytes heard(to_itself.bytes());
    to_itself.write(text(me, heard.size(), round));
    MPI_Start(&own);
    MPI_Recv(heard.data(), static_cast<int>(heard.size()), MPI_BYTE, me, 9, comm, MPI_STATUS_IGNORE);
    wait(own);
    EXPECT_EQ(difference(heard, text(me, heard.size(), round)), "");
  }
  for (MPI_Request* request : {&own, requests.data(), &requests[1], &requests[2]}) MPI_Request_free(request);
}

TEST_F(DeviceMessages, MayBeCancelledOrFreed) {
  Letter letter(100, rows);
  MPI_Request request = start_receiving(letter, 1);
  MPI_Status status{};
  int is_cancelled = 0;
  MPI_Cancel(&request);
  wait(request, &status);
  MPI_Test_cancelled(&status, &is_cancelled);
  EXPECT_TRUE(is_cancelled);
  letter.expect({});

  Letter freed(100, rows);
  if (me == 0) freed.write(text(0, freed.bytes()));
  request = me == 0 ? start_sending(freed) : start_receiving(freed);
  MPI_Request_free(&request);
  if (me == 0) MPI_Ssend(letter.data(), letter.count, rows, peer, 0, comm);
  if (me == 1) MPI_Recv(letter.data(), letter.count, rows, peer, 0, comm, &status);
  MPI_Barrier(comm);
  freed.expect(text(0, freed.bytes()));
}

TEST_F(DeviceMessages, ThatAreTooLongFailAsInHostMemory) {
  const bool is_hosts = options().any_path;
  if (is_hosts && host_version().starts_with("Open MPI"))
    GTEST_SKIP() << "the host writes a message that is too long past the buffer";
  Letter letter(100 + 50 * peer, rows);
  if (me == 0) {
    letter.write(text(0, letter.bytes()));
    MPI_Send(letter.data(), letter.count, rows, peer, 0, comm);
    return letter.expect(text(0, letter.bytes()));
  }
  const int expected = is_hosts && host_forgets_errors() ? MPI_SUCCESS : MPI_ERR_TRUNCATE;
  EXPECT_EQ(class_of(MPI_Recv(letter.data(), letter.count, rows, peer, 0, comm, MPI_STATUS_IGNORE)), expected);
  EXPECT_EQ(take_errors(), 1);
  EXPECT_EQ(letter.buffer.find_stray_write(), "");
}

TEST_F(DeviceMessages, MayBeFreedInTheirHundreds) {
  Letter letter(100, rows);
  if (me == 0) letter.write(text(0, letter.bytes()));
  for (int i = 0; me == 0 && i < 200; ++i) {
    MPI_Request request = start_sending(letter);
    MPI_Request_free(&request);
  }
  meet();
  for (int i = 0; me == 1 && i < 200; ++i) MPI_Recv(letter.data(), 100, rows, peer, 0, comm, MPI_STATUS_IGNORE);
  MPI_Barrier(comm);
  letter.expect(text(0, letter.bytes()));
}

TEST_F(DeviceMessages, PartlyInHostMemoryAreRefusedUnlessTheRestIsManaged) {
  for (const Where where : {Where::device, Where::managed}) {
    Letter far(8, MPI_INT, where);
    int on_stack = me;
    static int in_data = 0;
    for (int* near : {&on_stack, &(in_data = me)}) {
      const std::array addresses = {reinterpret_cast<MPI_Aint>(near), reinterpret_cast<MPI_Aint>(far.data())};
      MPI_Datatype both = pool.make(MPI_Type_create_hindexed, 2, std::array{1, 8}.data(), addresses.data(), MPI_INT);
      far.write(text(me, far.bytes()));
      const bool is_refused = where == Where::device;
      EXPECT_EQ(MPI_Bcast(MPI_BOTTOM, 1, both, 0, comm) != MPI_SUCCESS, is_refused);
      EXPECT_EQ(take_errors(), is_refused ? 1 : 0);
      EXPECT_EQ(*near, is_refused ? me : 0);
      far.expect(text(is_refused ? me : 0, far.bytes()));
    }
  }
}

TEST_F(OldGpu, MovesRunsAndManagedMemoryAndRefusesTheRest) {
  for (const Where where : {Where::device, Where::managed}) {
    Letter letter(100, where == Where::device ? MPI_INT : rows, where);
    hand_over(letter, text(0, letter.bytes()));
  }
  check({.collective = Collective::allreduce}, 100'000);
  const Letter strided(1, rows);
  EXPECT_NE(MPI_Send(strided.data(), 1, rows, peer, 0, comm), MPI_SUCCESS);
  EXPECT_EQ(take_errors(), 1);
}

TEST_F(DeviceMessages, EndWhileTheOtherSideIsBlockedInsideTheHost) {
  for (const Where far : {Where::device, Where::host}) {
    Letter letter(500, rows, me == 0 ? Where::device : far);
    hand_over(letter, text(0, letter.bytes()));
    if (me == 0) letter.write(text(0, letter.bytes(), 1));
    MPI_Request request = me == 0 ? start_sending(letter) : start_receiving(letter);
    if (me == 0) wait(request);
    meet();
    wait(request);
    letter.expect(text(0, letter.bytes(), 1));
  }
}

TEST_F(DeviceMessages, OfAHaloAreUnpackedTogether) {
  std::deque<Letter> faces;
  std::array<MPI_Request, 12> requests{};
  for (int i = 0; i < 12; ++i) {
    Letter& face = faces.emplace_back(2, rows);
    if (me == 0) face.write(text(0, face.bytes(), i));
    me == 0 ? MPI_Send_init(face.data(), 2, rows, peer, i, comm, &requests[i])
            : MPI_Recv_init(face.data(), 2, rows, peer, i, comm, &requests[i]);
  }
  MPI_Startall(12, requests.data());
  MPI_Waitall(12, requests.data(), MPI_STATUSES_IGNORE);
  for (int i = 0; i < 12; ++i) {
    faces[i].expect(text(0, faces[i].bytes(), i));
    MPI_Request_free(&requests[i]);
  }
}

TEST_F(DeviceIpc, LetsTheSenderFreeItsBufferAndUseTheAddressAgain) {
  for (int life = 0; life < 3; ++life) {
    Letter letter(400, rows);
    for (int round = 0; round < 4; ++round) hand_over(letter, text(0, letter.bytes(), 4 * life + round));
  }
}

TEST_F(DeviceIpc, SendsThatArePendingTogetherArePackedTogether) {
  std::deque<Letter> faces;
  std::array<MPI_Request, 12> requests{};
  for (int i = 0; i < 12; ++i) faces.emplace_back(400, rows).write(text(me, 400 * bytes_in(rows), i));
  for (int i = 0; me == 0 && i < 12; ++i) requests[i] = start_sending(faces[i], i);
  int is_done = 0;
  if (me == 0) MPI_Testall(12, requests.data(), &is_done, MPI_STATUSES_IGNORE);
  meet();
  if (me == 1) MPI_Probe(peer, 11, comm, MPI_STATUS_IGNORE);
  for (int i = 0; me == 1 && i < 12; ++i) requests[i] = start_receiving(faces[i], i);
  if (me == 1) MPI_Waitall(12, requests.data(), MPI_STATUSES_IGNORE);
  meet();
  MPI_Waitall(12, requests.data(), MPI_STATUSES_IGNORE);
  for (int i = 0; i < 12; ++i) faces[i].expect(text(0, faces[i].bytes(), i));
}

TEST_F(DeviceIpc, OfThreeLengths) {
  for (const int bytes : {8, 200'000, 3 << 20}) {
    Letter letter(bytes, MPI_BYTE);
    hand_over(letter, text(0, letter.bytes()));
  }
}

TEST_F(DeviceIpc, PacksShortRunsAndPooledMemoryFirst) {
  Letter spaced(20'000, spaced_int(pool));
  hand_over(spaced, text(0, spaced.bytes()));
  Letter pooled(400, rows, Where::pooled);
  hand_over(pooled, text(0, pooled.bytes()));
}

TEST_F(DeviceStreams, OfTheProgramAreAwaitedOnlyAtABuffersFirstUse) {
  Letter letter(400, rows);
  hand_over(letter, text(0, letter.bytes()));
  static bool has_run = false;
  cuda(
      "cuLaunchHostFunc", nullptr, +[](void*) { has_run = true; }, nullptr);
  MPI_Sendrecv_replace(letter.data(), letter.count, rows, peer, 0, peer, 0, comm, MPI_STATUS_IGNORE);
  EXPECT_FALSE(has_run);
  letter.expect(text(0, letter.bytes()));
}

TEST_F(DeviceStreams, ForEachThreadMayStillBeCopying) {
  for (const Where where : {Where::device, Where::pooled}) {
    const gpu_test::ProgramMemory memory(where, sizeof(int));
    for (int round = 1; round < 4; ++round) {
      const auto copy = [&] {
        gpu_test::use_gpu(rank_in());
        cuda("cuMemcpyHtoD_v2_ptds", memory.data(), &round, sizeof round);
      };
      where == Where::device ? std::thread(copy).join() : copy();
      int heard = 0;
      MPI_Sendrecv(memory.data(), 1, MPI_INT, peer, 0, &heard, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
      EXPECT_EQ(heard, round);
    }
  }
}

TEST_F(DeviceStreams, MayCaptureAGraphMeanwhile) {
  Letter letter(4000, rows);
  letter.write(text(me, letter.bytes()));
  void* stream = nullptr;
  void* graph = nullptr;
  cuda("cuStreamCreate", &stream, 0);
  cuda("cuStreamBeginCapture_v2", stream, 0);
  MPI_Bcast(letter.data(), letter.count, rows, 0, comm);
  MPI_Sendrecv_replace(letter.data(), letter.count, rows, peer, 0, peer, 0, comm, MPI_STATUS_IGNORE);
  EXPECT_NO_THROW(cuda("cuStreamEndCapture", stream, &graph));
  letter.expect(text(0, letter.bytes()));
}

TEST_F(ManagedMemory, OnTheCpuStaysThere) {
  Letter letter(400, rows, Where::managed_on_cpu);
  hand_over(letter, text(0, letter.bytes()));
}

TEST_F(FailingQueries, AreAnErrorUnlessTheCpuCanReadTheBuffer) {
  Letter on_host(1, MPI_INT, Where::host);
  hand_over(on_host, text(0, on_host.bytes()));
  const Letter on_gpu(1, MPI_INT);
  EXPECT_NE(MPI_Send(on_gpu.data(), 1, MPI_INT, peer, 0, comm), MPI_SUCCESS);
  EXPECT_EQ(take_errors(), 1);
}

TEST_F(AwareHost, GetsMessagesAndNonblockingMovesAsTheyAre) {
  Letter letter(10, rows, Where::managed);
  hand_over(letter, text(0, letter.bytes()));
  MPI_Comm fresh = MPI_COMM_NULL;
  MPI_Cart_create(comm, 1, std::array{2}.data(), std::array{0}.data(), 0, &fresh);
  Letter both(20, rows, Where::managed);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ineighbor_allgather(letter.data(), 10, rows, both.data(), 10, rows, fresh, &request);
  wait(request);
  Bytes expected = text(0, letter.bytes());
  expected.insert(me == 0 ? expected.begin() : expected.end(), letter.bytes(), Letter::filler);
  both.expect(expected);
  MPI_Comm_free(&fresh);
}

TEST_F(DeviceThreads, ShareAGpu) {
  const auto exchange = [&](int tag) {
    gpu_test::use_gpu(rank_in());
    for (int round = 0; round < 40; ++round) {
      Letter out(1 + 30 * tag, rows);
      Letter in(out.count, rows);
      out.write(text(me, out.bytes(), round));
      std::array requests = {start_receiving(in, tag), start_sending(out, tag)};
      MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
      in.expect(text(peer, out.bytes(), round));
    }
  };
  std::array<std::jthread, 3> threads;
  for (int tag = 0; tag < 3; ++tag) threads[tag] = std::jthread(exchange, tag);
}

}  // namespace
}  // namespace tutti::mpi_test
