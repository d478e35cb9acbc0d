// Seeded random programs, run on the endpoints and on a model of MPI's matching rules.

#include <gtest/gtest.h>

#include <list>
#include <random>

#include "p2p/endpoints.hpp"

namespace tutti::test::messages {
namespace {

using p2p::any;
using p2p::Envelope;
using p2p::SendMode;

/// One rank's two queues, as lists that are searched from the front. Numbers stand for the sends and the receives.
class Model {
 public:
  using Number = std::optional<std::size_t>;

  /// Each returns what it has matched.
  Number arrive(Envelope message, std::size_t send) { return match(message, send, posted_, unexpected_); }
  Number post(Envelope pattern, std::size_t receive) { return match(pattern, receive, unexpected_, posted_); }

  Number probe(Envelope pattern) {
    const auto found = find(unexpected_, pattern);
    return found == unexpected_.end() ? Number() : found->second;
  }
  bool remove_send(std::size_t send) { return remove(unexpected_, send); }
  bool remove_receive(std::size_t receive) { return remove(posted_, receive); }

 private:
  using Queue = std::list<std::pair<Envelope, std::size_t>>;

  static Queue::iterator find(Queue& queue, Envelope one) {
    const auto fit = [](int a, int b) { return a == b || a == any || b == any; };
    return std::ranges::find_if(queue, [&](const auto& entry) {
      return entry.first.context == one.context && fit(entry.first.source, one.source) && fit(entry.first.tag, one.tag);
    });
  }
  static Number match(Envelope one, std::size_t number, Queue& others, Queue& alike) {
    const auto found = find(others, one);
    if (found == others.end()) return alike.emplace_back(one, number), Number();
    const std::size_t other = found->second;
    others.erase(found);
    return other;
  }
  static bool remove(Queue& queue, std::size_t number) {
    return queue.remove_if([&](const auto& entry) { return entry.second == number; }) > 0;
  }

  Queue posted_;
  Queue unexpected_;
};

class RandomProgram {
 public:
  explicit RandomProgram(unsigned seed)
      : random_(seed), node_({.ranks = 1 + below(4), .has_rendezvous = seed % 3 > 0}), models_(node_.size()) {
    // One thread plays all ranks, so that messages arrive in a known order.
    node_.stop_threads();
  }

  void step() {
    const int choice = below(20);
    choice < 9 ? send() : choice < 16 ? receive() : choice < 18 ? probe() : cancel();
  }

  void finish() {
    node_.settle();
    for (Sent& sent : sends_) {
      if (sent.fate != Fate::pending) continue;
      EXPECT_TRUE(sent.mode != SendMode::synchronous || !node_.is_done(sent.envelope.source, sent.transfer));
    }
    for (Sent& sent : sends_) {
      while (sent.fate == Fate::pending) post(sent.receiver, sent.envelope, most_bytes);
    }
    node_.settle();
    for (Sent& sent : sends_) {
      ASSERT_TRUE(node_.is_done(sent.envelope.source, sent.transfer));
      EXPECT_EQ(sent.transfer.operation->completion.is_cancelled, sent.fate == Fate::cancelled);
    }
    for (const Received& received : receives_) check(received);
  }

  p2p::MessageCounts counts() { return node_.counts(0); }

 private:
  static constexpr std::size_t most_bytes = 300'000;

  enum class Fate : std::uint8_t { pending, matched, cancelled };
  struct Sent {
    int receiver;
    Envelope envelope;
    SendMode mode;
    Transfer transfer;
    Fate fate = Fate::pending;
  };
  struct Received {
    int rank;
    Transfer transfer;
    Fate fate = Fate::pending;
    std::size_t send = 0;
  };

  int below(std::size_t limit) { return static_cast<int>(random_() % limit); }
  std::size_t any_length() { return below(10) > 0 ? below(1 << below(14)) : below(most_bytes); }
  Envelope any_envelope() { return {1U + below(2), below(node_.size()), below(3)}; }
  Envelope any_pattern() {
    const Envelope named = any_envelope();
    return {named.context, below(4) == 0 ? any : named.source, below(4) == 0 ? any : named.tag};
  }

  void pair(std::size_t send, std::size_t receive) {
    sends_[send].fate = receives_[receive].fate = Fate::matched;
    receives_[receive].send = send;
  }

  void send() {
    const Envelope envelope = any_envelope();
    const int receiver = below(node_.size());
    // MPI promises no order between the messages of two senders.
    if (std::exchange(latest_sender_, envelope.source) != envelope.source) node_.settle();
    const auto mode = static_cast<SendMode>(below(2) * below(5));
    const std::size_t number = sends_.size();
    sends_.push_back({receiver, envelope, mode, node_.send(receiver, envelope, text_of(number, any_length()), mode)});
    if (mode == SendMode::buffered || mode == SendMode::copied)
      std::ranges::fill(sends_.back().transfer.data, std::byte{});
    if (const Model::Number receive = models_[receiver].arrive(envelope, number)) pair(number, *receive);
  }

  void post(int rank, Envelope pattern, std::size_t room) {
    receives_.push_back({rank, node_.receive(rank, pattern, room)});
    if (const Model::Number send = models_[rank].post(pattern, receives_.size() - 1)) pair(*send, receives_.size() - 1);
  }

  void receive() {
    if (below(4) == 0) node_.with(below(node_.size()), std::mem_fn(&p2p::Endpoint::catch_up));
    post(below(node_.size()), any_pattern(), below(5) == 0 ? any_length() : most_bytes);
  }

  /// Half of those that find a message go on to take it, as MPI_Mprobe and MPI_Imrecv do.
  void probe() {
    node_.settle();
    const int rank = below(node_.size());
    const Envelope pattern = any_pattern();
    const Model::Number send = models_[rank].probe(pattern);
    node_.with(rank, [&](p2p::Endpoint& endpoint) {
      p2p::Unexpected* message = endpoint.probe(pattern);
      ASSERT_EQ(message != nullptr, send.has_value());
      if (!send) return;
      EXPECT_EQ(message->envelope, sends_[*send].envelope);
      EXPECT_EQ(message->bytes(), sends_[*send].transfer.data.size());
      if (below(2) == 0) return;
      endpoint.reserve(*message);
      Bytes data(message->bytes());
      progress::Owned<p2p::Receive> receive = endpoint.make_receive({}, {data.data(), data.size()});
      endpoint.start_with(*receive, *message);
      receives_.push_back({rank, {std::move(data), std::move(receive)}});
      models_[rank].remove_send(*send);
      pair(*send, receives_.size() - 1);
    });
  }

  void cancel() {
    node_.settle();
    if (sends_.empty() || receives_.empty()) return;
    const std::size_t receive = below(receives_.size());
    Received& received = receives_[receive];
    node_.with(received.rank, [&](p2p::Endpoint&) { received.transfer.operation->cancel(); });
    if (models_[received.rank].remove_receive(receive)) received.fate = Fate::cancelled;

    // Any other send may have ended already, and then stays.
    const std::size_t send = below(sends_.size());
    Sent& sent = sends_[send];
    if (sent.mode != SendMode::synchronous) return;
    node_.with(sent.envelope.source, [&](p2p::Endpoint&) { sent.transfer.operation->cancel(); });
    if (models_[sent.receiver].remove_send(send)) sent.fate = Fate::cancelled;
    node_.settle();
  }

  void check(const Received& received) {
    ASSERT_EQ(node_.is_done(received.rank, received.transfer), received.fate != Fate::pending);
    const progress::Completion& end = received.transfer.operation->completion;
    EXPECT_EQ(end.is_cancelled, received.fate == Fate::cancelled);
    Bytes expected;
    if (received.fate == Fate::matched) {
      const Sent& sent = sends_[received.send];
      const std::size_t bytes = sent.transfer.data.size();
      expected = text_of(received.send, std::min(bytes, received.transfer.data.size()));
      EXPECT_EQ(std::tuple(end.source, end.tag, end.bytes),
                std::tuple(sent.envelope.source, sent.envelope.tag, expected.size()));
      EXPECT_EQ(end.result, expected.size() < bytes ? Result::truncated : Result::ok);
    }
    expected.resize(received.transfer.data.size());
    EXPECT_TRUE(received.transfer.data == expected) << "of send " << received.send;
  }

  std::mt19937 random_;
  Endpoints node_;
  std::vector<Model> models_;
  std::deque<Sent> sends_;
  std::deque<Received> receives_;
  int latest_sender_ = 0;
};

TEST(Matching, RandomProgramsEndAsInTheModel) {
  std::array<std::uint64_t, 4> by_protocol{};
  for (unsigned seed = 0; seed < 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomProgram program(seed);
    for (int step = 0; step < 400; ++step) program.step();
    program.finish();
    const p2p::MessageCounts counts = program.counts();
    for (int i = 0; const std::uint64_t count : {counts.eager, counts.rendezvous, counts.streamed, counts.to_self})
      by_protocol[i++] += count;
  }
  EXPECT_GT(std::ranges::min(by_protocol), 0);
}

}  // namespace
}  // namespace tutti::test::messages
