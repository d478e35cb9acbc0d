#include "group/pipes.hpp"

#include <gmock/gmock.h>

#include <random>
#include <thread>

#include "base/error.hpp"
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

TEST(Pipes, MessagesMatchByTagAndInOrder) {
  constexpr int ranks = 3;
  constexpr int messages = 8;
  std::vector<std::byte> memory(Pipes::bytes_for(ranks));
  test::run_threads(ranks, [&](Bootstrap& group) {
    const int rank = group.rank();
    Pipes pipes(memory.data(), rank, ranks);
    std::list<std::vector<std::byte>> sent;
    std::vector<std::shared_ptr<Transfer>> sends;
    const auto finish = [](Transfer& transfer) {
      while (!transfer.is_done()) std::this_thread::yield();
    };
    for (int number = 0; number < messages; ++number) {
      for (int peer = 0; peer < ranks; ++peer)
        sends.push_back(pipes.start({true, peer, number % 2, sent.emplace_back(message_of(rank, peer, number))}));
    }
    for (const int number : {1, 0, 3, 5, 7, 2, 4, 6}) {
      for (int peer = 0; peer < ranks; ++peer) {
        const std::vector<std::byte> expected = message_of(peer, rank, number);
        std::vector<std::byte> received(expected.size());
        finish(*pipes.start({false, peer, number % 2, received}));
        EXPECT_TRUE(received == expected) << number << " from " << peer;
      }
    }
    for (const std::shared_ptr<Transfer>& send : sends) finish(*send);
  });
}

TEST(Pipes, ALongMessageFailsItsReceiveAndNoOther) {
  std::vector<std::byte> memory(Pipes::bytes_for(1));
  Pipes pipes(memory.data(), 0, 1);
  std::vector sent(9, std::byte{7});
  std::vector<std::byte> received(10);
  pipes.start({true, 0, 0, sent});
  pipes.start({true, 0, 0, sent});
  EXPECT_THAT(
      [&] {
        pipes.start({false, 0, 0, std::span(received).first(8)})->is_done();
      },
      testing::ThrowsMessage<Error>(testing::HasSubstr("has sent 9 bytes")));
  EXPECT_EQ(received[8], std::byte{0});
  const std::shared_ptr<Transfer> next = pipes.start({false, any_rank, 0, received});
  ASSERT_TRUE(next->is_done());
  EXPECT_EQ(std::ranges::count(received, std::byte{7}), 9);
  EXPECT_EQ(next->peer, 0);
  EXPECT_FALSE(next->fits);
}

}  // namespace
}  // namespace tutti
