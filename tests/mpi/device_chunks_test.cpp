// Long messages between the GPUs of two nodes, which go in chunks. jobs/test_gpu.py checks that they do.

#include <deque>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include "mpi/support/device_messages.hpp"

namespace tutti::mpi_test {
namespace {

using DeviceChunks = DeviceMessages;
using DeviceProbes = DeviceMessages;

/// A file by which one rank waits for another outside MPI.
class Receipt {
 public:
  explicit Receipt(MPI_Comm comm) {
    std::uint64_t key = std::random_device()();
    MPI_Bcast(&key, 1, MPI_UINT64_T, 0, comm);
    path_ = std::filesystem::temp_directory_path() / ("tutti-receipt-" + std::to_string(key));
  }

  void give() const { std::ofstream(path_).close(); }
  void await() const {
    while (!std::filesystem::remove(path_)) std::this_thread::yield();
  }

 private:
  std::filesystem::path path_;
};

// This has to be its process's first use of a GPU.
TEST_F(DeviceChunks, NeverMeetAReceiveFromBeforeTheFirstUseOfAGpu) {
  Letter early(400, rows, me == 0 ? Where::device : Where::host);
  MPI_Request request = me == 1 ? start_receiving(early, 1) : MPI_REQUEST_NULL;
  Letter longer(1000, rows);
  for (int round = 0; round < 4; ++round) hand_over(longer, text(0, longer.bytes(), round));
  if (me == 0) early.write(text(0, early.bytes()));
  if (me == 0) request = start_sending(early, 1);
  wait(request);
  early.expect(text(0, early.bytes()));
}

TEST_F(DeviceChunks, NeedNoCallOfTheSendersOnceItsSendHasEnded) {
  Letter letter(3000, rows);
  for (int round = 0; round < 2; ++round) hand_over(letter, text(0, letter.bytes(), round));
  const Receipt receipt(comm);
  MPI_Request request = me == 1 ? start_receiving(letter) : MPI_REQUEST_NULL;
  meet();
  if (me == 0) {
    letter.write(text(0, letter.bytes(), 2));
    request = start_sending(letter);
    wait(request);
  }
  // The receiver is blocked here from before the send until after it.
  meet();
  if (me == 1) {
    wait(request);
    receipt.give();
  }
  if (me == 0) receipt.await();
  letter.expect(text(0, letter.bytes(), 2));
}

TEST_F(DeviceChunks, OfAFreedReceiveHoldUpNoOtherCall) {
  Letter letter(3000, rows);
  for (int round = 0; round < 2; ++round) hand_over(letter, text(0, letter.bytes(), round));
  const Receipt receipt(comm);
  MPI_Request request = me == 1 ? start_receiving(letter) : MPI_REQUEST_NULL;
  if (me == 1) MPI_Request_free(&request);
  meet();
  if (me == 0) {
    letter.write(text(0, letter.bytes(), 2));
    request = start_sending(letter);
    send(text(0, 8), 1);
    receipt.await();
    wait(request);
    send(text(0, 8), 2);
    return;
  }
  expect_message(text(0, 8), 1, peer, 1);
  int has_come = 0;
  MPI_Iprobe(peer, 2, comm, &has_come, MPI_STATUS_IGNORE);
  receipt.give();
  expect_message(text(0, 8), 2, peer, 2);
  letter.expect(text(0, letter.bytes(), 2));
}

TEST_F(DeviceChunks, AreReceivedInAnyOrderAndWholeOnceCreditsRunOut) {
  std::deque<Letter> letters;
  for (int tag = 0; tag < 12; ++tag) letters.emplace_back(1000 + 37 * tag, rows);
  for (int round = 0; round < 3; ++round) {
    std::vector<MPI_Request> requests;
    for (int tag = 0; me == 0 && tag < std::ssize(letters); ++tag) {
      letters[tag].write(text(0, letters[tag].bytes(), round + tag));
      requests.push_back(start_sending(letters[tag], tag));
    }
    meet();
    for (int tag = static_cast<int>(letters.size()) - 1; me == 1 && tag >= 0; --tag) {
      MPI_Request request = start_receiving(letters[tag], tag);
      wait(request);
      letters[tag].expect(text(0, letters[tag].bytes(), round + tag));
    }
    for (MPI_Request& request : requests) wait(request);
  }
}

TEST_F(DeviceChunks, LeaveTheEndOfAChainItsEmptyStatus) {
  Letter letter(1000, rows);
  Letter in(1000, rows);
  MPI_Status status{};
  MPI_Sendrecv(letter.data(), letter.count, rows, me == 0 ? peer : MPI_PROC_NULL, 0, in.data(), in.count, rows,
               me == 0 ? MPI_PROC_NULL : peer, 0, comm, &status);
  EXPECT_EQ(status.MPI_SOURCE, me == 0 ? MPI_PROC_NULL : peer);
}

// This has to be its process's first use of a GPU too.
TEST_F(DeviceProbes, LeaveAnEarlierPersistentReceiveItsMessage) {
  int early = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  if (me == 1) MPI_Recv_init(&early, 1, MPI_INT, peer, 1, comm, &request);
  Letter letter(1000, rows);
  for (int round = 0; round < 3; ++round) hand_over(letter, text(0, letter.bytes(), round));
  const Bytes like_a_stand_in = text(0, 32);
  if (me == 0) {
    early = 7;
    MPI_Send(&early, 1, MPI_INT, peer, 1, comm);
    return send(like_a_stand_in, 2);
  }
  MPI_Probe(peer, 2, comm, MPI_STATUS_IGNORE);
  expect_message(like_a_stand_in, 2, peer, 2);
  MPI_Start(&request);
  wait(request);
  EXPECT_EQ(early, 7);
  MPI_Request_free(&request);
}

TEST_F(DeviceChunks, OfAPersistentSendOutliveItsNextStart) {
  Letter letter(1000, rows);
  for (int round = 0; round < 2; ++round) hand_over(letter, text(0, letter.bytes(), round));
  Letter second(1000, rows);
  std::array requests = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  if (me == 1) requests = {start_receiving(letter), start_receiving(second)};
  if (me == 0) MPI_Send_init(letter.data(), letter.count, rows, peer, 0, comm, requests.data());
  for (int round = 2; me == 0 && round < 4; ++round) {
    letter.write(text(0, letter.bytes(), round));
    MPI_Start(requests.data());
    wait(requests[0]);
  }
  meet();
  if (me == 0) return void(MPI_Request_free(requests.data()));
  MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  letter.expect(text(0, letter.bytes(), 2));
  second.expect(text(0, letter.bytes(), 3));
}

TEST_F(DeviceChunks, AreProbedWithTheirMessagesLength) {
  Letter letter(1000, rows);
  for (int round = 0; round < 3; ++round) hand_over(letter, text(0, letter.bytes(), round));
  MPI_Request request = me == 0 ? start_sending(letter, 3) : MPI_REQUEST_NULL;
  if (me == 0) return wait(request);
  MPI_Status status{};
  MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
  expect_match(status, letter.bytes(), 3);
  expect_message(text(0, letter.bytes(), 2), 3, peer, 3);
}

}  // namespace
}  // namespace tutti::mpi_test
