#include "group/node_transport.hpp"

#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "support/ranks.hpp"

namespace tutti {
namespace {

std::vector<std::byte> message_of(int sender, int receiver, int number) {
  std::minstd_rand random(1 + sender + 10 * receiver + 100 * number);
  random.discard(1);
  std::vector<std::byte> data(number == 3 ? 600'001 : random() % 3000 * (number % 3));
  for (std::byte& each : data) each = static_cast<std::byte>(random());
  return data;
}

/// Polls once, and returns a line for each completion.
std::vector<std::string> poll_once(Transport& transport) {
  std::vector<std::string> lines;
  transport.poll([&](const Transport::Completion& done) {
    lines.push_back(std::to_string(done.id) + ": " + std::to_string(done.bytes) + " bytes, peer " +
                    std::to_string(done.peer) + (done.fits ? "" : ", misfit ") + std::string(done.failure));
  });
  return lines;
}

TEST(NodeTransport, MessagesMatchByTagAndInOrder) {
  constexpr int ranks = 3;
  constexpr int messages = 8;
  const Segment memory = Segment::create(p2p::Mailboxes::bytes_for(ranks));
  test::run_threads(ranks, [&](Bootstrap& group) {
    const int rank = group.rank();
    NodeTransport transport(memory.data(), rank, ranks, true);
    std::list<std::vector<std::byte>> sent;
    // By transfer id: sends have 0, and receives 1.
    std::array<int, 2> pending = {ranks * messages, 0};
    const auto finish = [&](int id) {
      for (; pending[id] > 0; std::this_thread::yield())
        transport.poll([&](const Transport::Completion& completion) { --pending[completion.id]; });
    };
    for (int number = 0; number < messages; ++number) {
      for (int peer = 0; peer < ranks; ++peer)
        transport.send({peer, number % 2, sent.emplace_back(message_of(rank, peer, number)), 0});
    }
    for (const int number : {1, 0, 3, 5, 7, 2, 4, 6}) {
      for (int peer = 0; peer < ranks; ++peer) {
        const std::vector<std::byte> expected = message_of(peer, rank, number);
        std::vector<std::byte> received(expected.size());
        transport.receive({peer, number % 2, received, 1});
        ++pending[1];
        finish(1);
        EXPECT_TRUE(received == expected) << number << " from " << peer;
      }
    }
    finish(0);
  });
}

TEST(NodeTransport, ALongMessageFailsItsReceiveAndNoOther) {
  const Segment memory = Segment::create(p2p::Mailboxes::bytes_for(1));
  NodeTransport transport(memory.data(), 0, 1, true);
  std::vector sent(9, std::byte{7});
  std::vector<std::byte> received(10);
  transport.send({0, 0, sent, 0});
  transport.send({0, 0, sent, 1});
  transport.receive({0, 0, std::span(received).first(8), 2});
  EXPECT_THAT(poll_once(transport), testing::ElementsAre("0: 9 bytes, peer 0", "1: 9 bytes, peer 0",
                                                         testing::HasSubstr("more than the 8 bytes")));
  EXPECT_EQ(received[8], std::byte{0});
  transport.receive({any_rank, 0, received, 3});
  EXPECT_THAT(poll_once(transport), testing::ElementsAre("3: 9 bytes, peer 0, misfit "));
  EXPECT_EQ(std::ranges::count(received, std::byte{7}), 9);
}

TEST(NodeTransport, ACancelledTransferIsNotReportedAndTakesNoMessage) {
  const Segment memory = Segment::create(p2p::Mailboxes::bytes_for(1));
  NodeTransport transport(memory.data(), 0, 1, true);
  std::vector sent(4, std::byte{7});
  std::vector<std::byte> untouched(4);
  std::vector<std::byte> received(4);
  transport.receive({0, 0, untouched, 0});
  transport.receive({0, 0, received, 1});
  transport.cancel([](int id) { return id == 0; });
  transport.send({0, 0, sent, 2});
  EXPECT_THAT(poll_once(transport), testing::UnorderedElementsAre("2: 4 bytes, peer 0", "1: 4 bytes, peer 0"));
  EXPECT_EQ(received, sent);
  EXPECT_NE(untouched, sent);
}

TEST(NodeTransport, CancellingAHalfCopiedMessageLeavesItsBuffersAlone) {
  const Segment memory = Segment::create(p2p::Mailboxes::bytes_for(2));
  NodeTransport sender(memory.data(), 0, 2, true);
  NodeTransport receiver(memory.data(), 1, 2, true);
  std::vector sent(6'000'000, std::byte{7});
  std::vector<std::byte> received(sent.size());
  sender.send({1, 0, sent, 0});
  receiver.receive({0, 0, received, 1});
  EXPECT_THAT(poll_once(receiver), testing::IsEmpty());
  receiver.cancel([](int id) { return id == 1; });
  while (poll_once(sender).empty()) EXPECT_THAT(poll_once(receiver), testing::IsEmpty());
  EXPECT_EQ(received.back(), std::byte{0});
}

}  // namespace
}  // namespace tutti
