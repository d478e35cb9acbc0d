#include <gtest/gtest.h>

#include <random>

#include "p2p/endpoints.hpp"

namespace tutti::test::messages {
namespace {

using p2p::any;
using p2p::Endpoint;
using p2p::Envelope;
using p2p::SendMode;
using p2p::Unexpected;
using p2p::UnexpectedQueue;

struct BlockedRank : testing::TestWithParam<std::tuple<bool, bool>> {
  Endpoints node{{.has_rendezvous = std::get<0>(GetParam()), .has_threads = std::get<1>(GetParam())}};
};

INSTANTIATE_TEST_SUITE_P(RendezvousAndThreads, BlockedRank, testing::Combine(testing::Bool(), testing::Bool()));

TEST_P(BlockedRank, MatchesASynchronousSendOnItsProgressThread) {
  for (const std::size_t bytes : {0, 100, 50'000, 3'000'000}) {
    Transfer receive = node.receive(1, {1, any, any}, bytes);
    node.wait(0, node.send(1, {1, 0, 5}, text_of(1, bytes), SendMode::synchronous));
    EXPECT_TRUE(node.wait(1, std::move(receive)).data == text_of(1, bytes));
  }
  EXPECT_GE(node.counts(0).wakings, 4);
}

TEST_P(BlockedRank, MakesRoomForAFloodAndKeepsItsOrder) {
  constexpr int messages = 2000;
  for (int i = 0; i < messages; ++i) node.wait(0, node.send(1, {1, 0, i % 7}, text_of(i, 500)));
  EXPECT_GT(node.counts(0).wakings, 0);
  for (int i = 0; i < messages; ++i) ASSERT_EQ(node.wait(1, node.receive(1, {1, 0, any}, 500)).data, text_of(i, 500));
}

TEST_P(BlockedRank, KeepsNoneOfAFloodOnceItPostsNoMoreReceives) {
  Transfer posted = node.receive(1, {1, 0, 1}, 500);
  node.with(1, [](Endpoint& endpoint) { endpoint.end_posting(); });
  for (int i = 0; i < 2000; ++i) node.wait(0, node.send(1, {1, 0, 0}, text_of(i, 500)));
  node.wait(0, node.send(1, {1, 0, 1}, text_of(1, 500)));
  EXPECT_EQ(node.wait(1, std::move(posted)).data, text_of(1, 500));
  node.with(1, [](Endpoint& endpoint) { EXPECT_EQ(endpoint.probe({1, any, any}), nullptr); });
}

TEST_P(BlockedRank, SendsItsBacklogAndItsLongMessages) {
  const auto length_of = [](int number) -> std::size_t { return number % 300 == 299 ? 3'000'000 : 2000; };
  std::deque<Transfer> sends;
  for (int i = 0; i < 600; ++i) sends.push_back(node.send(1, {1, 0, 0}, text_of(i, length_of(i))));
  for (int i = 0; i < 600; ++i)
    ASSERT_TRUE(node.wait(1, node.receive(1, {1, 0, 0}, length_of(i))).data == text_of(i, length_of(i)));
  EXPECT_GT(node.counts(1).wakings, 0);
  for (Transfer& send : sends) node.wait(0, std::move(send));
}

TEST_P(BlockedRank, AnswersACancelAndAClosing) {
  const Transfer send = node.send(1, {1, 0, 0}, text_of(0, 8), SendMode::synchronous);
  const Transfer posted = node.receive(0, {2, 1, 9}, 8);
  node.with(0, [&](Endpoint& endpoint) {
    send.operation->cancel();
    endpoint.ask_to_close(1, 2);
    while (!endpoint.are_closes_answered()) endpoint.catch_up();
    EXPECT_TRUE(send.operation->test() && send.operation->completion.is_cancelled);
    EXPECT_EQ(endpoint.close(2), std::vector{static_cast<p2p::Receive*>(posted.operation.get())});
  });
  node.with(1, [](Endpoint& endpoint) {
    EXPECT_EQ(endpoint.probe({1, any, any}), nullptr);
    EXPECT_TRUE(endpoint.is_closed(2, 0));
    EXPECT_FALSE(endpoint.is_closed(1, 0) || endpoint.is_closed(2, 1));
    endpoint.forget(2);
    EXPECT_FALSE(endpoint.is_closed(2, 0));
  });
}

TEST(UnexpectedQueue, ResumedSearchesFindTheEarliestMatch) {
  UnexpectedQueue queue;
  std::vector<Unexpected*> model;
  std::mt19937 random(1);
  // Most are from rank 0, so that the searches for the others are long.
  const auto source = [&] { return random() % 100 == 0 ? static_cast<int>(random() % 3) + 1 : 0; };
  for (int step = 0; step < 40'000; ++step) {
    if (model.size() < 300 || random() % 2 == 0) {
      queue.add(*model.emplace_back(&queue.make({1, source(), static_cast<int>(random() % 2)}, 0, {})));
      continue;
    }
    const Envelope pattern{1, static_cast<int>(random() % 4), any};
    auto found = std::ranges::find_if(model, [&](Unexpected* each) { return pattern.matches(each->envelope); });
    ASSERT_EQ(queue.find(pattern), found != model.end() ? *found : nullptr);
    if (found == model.end()) found = model.end() - 1 - random() % 3;
    queue.remove(**found);
    queue.discard(**found);
    model.erase(found);
  }
}

TEST(Endpoint, WakesNobodyForAShortMessageOrAReceiveThatWaits) {
  Endpoints node({});
  node.wait(0, node.send(1, {1, 0, 0}, text_of(0, 64 << 10)));
  const Transfer receive = node.receive(0, {1, 1, 0}, 8);
  for (int i = 0; i < 5; ++i, std::this_thread::sleep_for(std::chrono::milliseconds(1)))
    node.with(0, std::mem_fn(&Endpoint::catch_up));
  EXPECT_EQ(node.counts(0).wakings, 0);
}

TEST(Endpoint, ASleeperIsWokenByItsSender) {
  Endpoints node({.has_threads = true});
  // The first message comes behind the news of a ring, which would wake it too.
  node.wait(0, node.send(1, {1, 0, 1}, {}));
  Transfer receive = node.receive(1, {1, 0, 0}, 8);
  Endpoint* sleeper = node.with(1, [](Endpoint& endpoint) { return &endpoint; });
  std::jthread thread([&] {
    while (!node.is_done(1, receive)) sleeper->sleep(std::chrono::hours(1));
  });
  while (node.mailboxes(2)[1].is_asleep == 0) std::this_thread::yield();
  node.wait(0, node.send(1, {1, 0, 0}, text_of(3, 8)));
  thread.join();
  EXPECT_EQ(receive.data, text_of(3, 8));
}

TEST(Endpoint, MoreSendersThanRingsKeepTheirOrder) {
  constexpr int ranks = p2p::Mailboxes::most_rings + 4;
  constexpr int messages = 80;
  Endpoints node({.ranks = ranks, .has_rendezvous = false});
  const auto text = [](int sender, int number) { return text_of(sender * messages + number, number * number % 5000); };
  run_threads(ranks, [&](Bootstrap& group) {
    const int rank = group.rank();
    for (int i = 0; i < messages && rank > 0; ++i) node.wait(rank, node.send(0, {1, rank, 0}, text(rank, i)));
    std::vector<int> next(ranks);
    for (int i = 0; i < (ranks - 1) * messages && rank == 0; ++i) {
      const Transfer received = node.wait(0, node.receive(0, {1, any, 0}, 5000));
      const int sender = received.operation->completion.source;
      ASSERT_EQ(received.data, text(sender, next[sender]++));
    }
  });
  EXPECT_EQ(node.mailboxes(ranks)[0].rings_taken, ranks - 1);
}

TEST(Endpoint, ASenderThatStopsInTheMiddleOfAMessageHoldsUpNoOther) {
  Endpoints node({.ranks = 3, .has_rendezvous = false});
  node.stop_threads();
  const Transfer unfinished = node.receive(0, {1, 1, 0}, 256 << 10);
  const Transfer first = node.send(0, {1, 1, 1}, text_of(0, 8000));
  const Transfer stopped = node.send(0, {1, 1, 0}, text_of(1, 256 << 10));
  for (int i = 0; i < 1000; ++i) {
    node.wait(2, node.send(0, {1, 2, 0}, text_of(i, 1000)));
    ASSERT_EQ(node.wait(0, node.receive(0, {1, any, 0}, 1000)).data, text_of(i, 1000));
    ASSERT_FALSE(node.is_done(0, unfinished));
  }
  node.settle();
  EXPECT_TRUE(unfinished.data == stopped.data);
}

TEST(Endpoint, OneCallTakesInLittleOfAnEndlessFlood) {
  Endpoints node({.has_rendezvous = false});
  node.stop_threads();
  std::size_t sent_bytes = 0;
  const auto send_more = [&] {
    sent_bytes += node.send(0, {1, 1, 0}, Bytes(8000)).data.size();
    return false;
  };
  send_more();
  node.with(0, [&](Endpoint& endpoint) { return endpoint.poll_until(send_more); });
  EXPECT_GT(sent_bytes, node.mailboxes(2).ring_capacity());
  EXPECT_LT(sent_bytes, 2 * mib);
}

/// Data that looks like the flag of a later record must not be taken for one.
TEST(Endpoint, OldPayloadsAreNeverTakenForRecords) {
  Endpoints node({.has_rendezvous = false});
  node.stop_threads();
  const std::size_t capacity = node.mailboxes(2).ring_capacity();
  std::mt19937 random(1);
  for (std::size_t position = 0; position < 4 * capacity;) {
    Bytes data(random() % 2 * (random() % 8000));
    for (std::size_t at = 0; data.size() > p2p::Record::inline_bytes && at + 4 <= data.size(); at += line_bytes) {
      const std::uint32_t flag = p2p::Ring::flag_at(position + line_bytes + at + capacity);
      std::memcpy(&data[at], &flag, sizeof flag);
    }
    position += p2p::Record::bytes_for(data.size());
    node.wait(0, node.send(1, {1, 0, 0}, data));
    ASSERT_EQ(node.wait(1, node.receive(1, {1, 0, 0}, 8000)).data, data);
    ASSERT_FALSE(node.with(1, [](Endpoint& endpoint) { return endpoint.poll(); }));
  }
}

struct Concurrent : testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(ThreadsPerRank, Concurrent, testing::Values(1, 2));

/// Each thread has its own tag. Ranks pause at random, so that their progress threads run too.
TEST_P(Concurrent, RanksExchangeRandomMessages) {
  constexpr int ranks = 3;
  const int threads = GetParam();
  Endpoints node({.ranks = ranks, .has_threads = threads > 1});
  run_threads(ranks * threads, [&](Bootstrap& group) {
    const int rank = group.rank() % ranks;
    const int tag = group.rank() / ranks;
    std::mt19937 shared(tag);
    std::mt19937 own(100 + group.rank());
    for (int round = 0; round < 300; ++round) {
      const int distance = static_cast<int>(shared() % ranks);
      const int sender = (rank + ranks - distance) % ranks;
      const std::size_t bytes = shared() % (std::size_t{1} << shared() % (round % 50 == 0 ? 23 : 17));
      Transfer receive = node.receive(rank, {1, sender, tag}, bytes);
      Transfer send = node.send((rank + distance) % ranks, {1, rank, tag}, text_of(round * ranks + rank, bytes),
                                static_cast<SendMode>(own() % 5));
      if (own() % 16 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      node.wait(rank, std::move(send));
      EXPECT_TRUE(node.wait(rank, std::move(receive)).data == text_of(round * ranks + sender, bytes));
    }
  });
  const p2p::MessageCounts counts = node.counts(0);
  EXPECT_GT(std::min({counts.eager, counts.rendezvous, counts.to_self}), 0);
}

}  // namespace
}  // namespace tutti::test::messages
