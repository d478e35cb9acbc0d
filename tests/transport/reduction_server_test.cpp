#include "transport/aggregation/reduction_server.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace tutti::test {
namespace {

using namespace aggregation;
using namespace std::chrono_literals;

class Aggregation : public testing::Test {
 protected:
  int connect() {
    server.connect(++last_number, now);
    return last_number;
  }

  void send(int number, Head head, Bytes body) {
    Stream stream;
    stream.add(head, body);
    server.receive(number, stream.bytes(), now);
  }

  Frame answer(int number) { return server.connections.at(number).output.take_frame(SIZE_MAX).value_or(Frame{}); }

  int greet(Hello hello, const Secret& with) {
    const int number = connect();
    hello.proof = with.prove(hello, answer(number).as<Digest>(Kind::challenge));
    send(number, {.kind = Kind::hello}, bytes_of(hello));
    return number;
  }

  /// The connections of a new context's members, or none.
  std::vector<int> open(std::uint32_t members, double busyness = 1) {
    std::vector<int> numbers;
    std::uint64_t ticket = 0;
    for (std::uint32_t member = 0; member < members; ++member) {
      numbers.push_back(greet({.ticket = ticket, .members = members, .member = member, .busyness = busyness}, secret));
      ticket = answer(numbers.back()).as<Welcome>(Kind::welcome).ticket;
      if (ticket == 0) return {};
    }
    return numbers;
  }

  void give(int number, float value, std::uint8_t flags = Head::ends_call) {
    send(number, {.kind = Kind::part, .element = Element::f32, .flags = flags}, bytes_of(value));
  }

  const Secret secret{"sixteen letters or more"};
  ReductionServer server{
      secret, {.contexts = 2, .members = 8, .piece_bytes = 1024, .pieces = 4}, [](int, const std::string&) {}};
  ReductionServer::Time now;
  int last_number = 0;
};

TEST_F(Aggregation, SumsInTheMembersOrderWhoeverComesFirst) {
  const std::vector<int> members = open(3);
  const std::array values = {1e8F, -1e8F, 1.0F};
  std::array order = {0, 1, 2};
  do {
    for (const int member : order) give(members[member], values[member]);
    for (const int number : members) EXPECT_EQ(answer(number).as<float>(Kind::result), 1.0F);
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(Aggregation, AdmitsOnlyThoseWithTheSecretAndNoReplay) {
  EXPECT_EQ(answer(greet({.members = 2}, Secret("sixteen other letters"))).head.kind, Kind::refusal);
  EXPECT_EQ(answer(greet({.members = 2}, Secret("\xef\xbb\xbf sixteen letters or more\r\n"))).head.kind, Kind::welcome);
  Hello overheard{.members = 2};
  overheard.proof = secret.prove(overheard, answer(connect()).as<Digest>(Kind::challenge));
  const int number = connect();
  answer(number);
  send(number, {.kind = Kind::hello}, bytes_of(overheard));
  EXPECT_EQ(answer(number).head.kind, Kind::refusal);
  EXPECT_EQ(server.contexts_in_use(), 1);
  EXPECT_THROW(Secret("too short\n          "), Error);
}

TEST_F(Aggregation, GivesItsContextsToTheBusiestButNeverDuringACall) {
  const std::vector<int> idle = open(2, 10);
  const std::vector<int> working = open(2, 1);
  for (const int number : working) give(number, 1, 0);
  EXPECT_TRUE(open(2, 15).empty());
  EXPECT_FALSE(open(2, 1000).empty());
  for (const int number : idle) EXPECT_EQ(answer(number).head.kind, Kind::revoked);
  EXPECT_TRUE(open(2, 1000).empty());
  now += 5s;
  EXPECT_FALSE(open(2, 100).empty());
  for (const int number : working) EXPECT_EQ(answer(number).as<float>(Kind::result), 2);
  EXPECT_EQ(answer(working[0]).head.kind, Kind::alive);
}

TEST_F(Aggregation, FreesTheContextOfAJobThatDiesAndTellsWhoWaits) {
  const std::vector<int> members = open(2);
  give(members[0], 1);
  server.disconnect(members[1], now);
  EXPECT_EQ(answer(members[0]).head.kind, Kind::refusal);
  EXPECT_EQ(server.contexts_in_use(), 0);
}

TEST_F(Aggregation, RefusesByItsHeadWhatIsTooLongTooManyOrUnlike) {
  const int stranger = connect();
  server.receive(stranger, bytes_of(Head{.kind = Kind::hello, .bytes = 1 << 30}), now);
  EXPECT_TRUE(server.connections.at(stranger).is_ending);
  server.receive(open(2)[0], bytes_of(Head{.kind = Kind::part, .bytes = 1025}), now);
  const int eager = open(2)[0];
  for (int piece = 0; piece < 5; ++piece) give(eager, 1);
  const std::vector<int> members = open(2);
  give(members[0], 1);
  send(members[1], {.kind = Kind::part, .op = Operator::max, .element = Element::f32, .flags = Head::ends_call},
       bytes_of(1.0F));
  EXPECT_EQ(answer(members[0]).head.kind, Kind::refusal);
  EXPECT_EQ(server.contexts_in_use(), 0);
}

TEST_F(Aggregation, ClosesSilentUnauthenticatedConnectionsAndKeepsMembers) {
  open(2);
  for (int count = 0; count < 600; ++count) connect();
  EXPECT_EQ(server.patrol(now).size(), 600 - 512);
  EXPECT_EQ(server.patrol(now + 6s).size(), 600);
}

TEST_F(Aggregation, SurvivesDamagedFramesInBoundedMemoryAndServesOthersMeanwhile) {
  std::mt19937 random(1);
  const std::vector<int> bystanders = open(2, 1e6);
  std::vector<int> members;
  int results = 0;
  for (int round = 0; round < 20'000; ++round) {
    if (members.empty())
      members = server.contexts_in_use() < 2 && round % 4 > 0 ? open(2 + random() % 2) : std::vector{connect()};
    Stream stream;
    const std::vector<std::byte> body(random() % 50 == 0 ? random() % 1100 : sizeof(Hello));
    stream.add({.kind = members.size() > 1 ? Kind::part : Kind::hello, .element = Element::f64}, body);
    std::vector<std::byte> bytes(stream.bytes().begin(), stream.bytes().end());
    if (random() % 8 == 0)
      bytes[random() % std::min<std::size_t>(bytes.size(), 16)] = static_cast<std::byte>(random() >> random() % 32);
    const int number = members[round % members.size()];
    const std::size_t cut = random() % bytes.size();
    server.receive(number, Bytes(bytes).first(cut), now);
    if (random() % 40 > 0) server.receive(number, Bytes(bytes).subspan(cut), now);
    ASSERT_LT(server.connections.at(number).output.bytes().size(), 16'384);
    Kind kind = Kind::result;
    while (kind == Kind::result && round % 16 < 12) results += (kind = answer(number).head.kind) == Kind::result;
    if (kind != Kind::refusal && random() % 30 > 0) continue;
    for (const int each : std::exchange(members, {})) server.disconnect(each, now);
  }
  EXPECT_GT(results, 1000);
  for (const int number : bystanders) give(number, 2);
  EXPECT_EQ(answer(bystanders[1]).as<float>(Kind::result), 4);
}

}  // namespace
}  // namespace tutti::test
