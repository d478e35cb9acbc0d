#include "check/collector.hpp"

#include <algorithm>
#include <thread>

#include "base/serialization.hpp"

namespace tutti::check {
namespace {

/// An answer carries only each rank's latest records, since a job may have many ranks.
constexpr std::size_t records_sent = 32;
/// A rank with this many unanswered routine queries is sent no more of them.
constexpr int most_unanswered = 2;

}  // namespace

struct Collector::Header {
  std::uint32_t query;
  std::uint32_t round;  ///< of the NodeJournals::Claim that the asker holds
  std::int32_t holder;  ///< the rank that has the right to report on the answering node
  Purpose purpose;
  bool is_answer;
};

struct Collector::Answers {
  std::vector<Snapshot> snapshots;
  std::vector<bool> has_answered;
  bool is_outranked = false;

  void add(Snapshot snapshot) {
    if (has_answered[snapshot.head.rank]) return;
    has_answered[snapshot.head.rank] = true;
    snapshots.push_back(std::move(snapshot));
  }
};

Collector::Collector(const NodeJournals& node_journals, Transport& transport, int job_size)
    : node_journals_(node_journals), messenger_(transport), job_size_(job_size) {}

NodeJournals::Claim* Collector::claim_for(Purpose purpose) const {
  if (purpose == Purpose::routine) return nullptr;
  return purpose == Purpose::hang_report ? &node_journals_.head().hang_report : &node_journals_.head().error_report;
}

void Collector::serve() {
  if (!spans_nodes()) return;
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) read_messages(nullptr);
}

void Collector::answer(int asker, Header query) {
  NodeJournals::Head& head = node_journals_.head();
  head.last_query = Clock::now();
  if (NodeJournals::Claim* claim = claim_for(query.purpose)) {
    if (claim->take(query.round, asker) && query.purpose == Purpose::hang_report) head.last_hang_report = Clock::now();
    query.holder = claim->holder();
  }
  query.is_answer = true;
  Messenger::Message message{asker};
  append(message.bytes, query);
  if (const std::uint64_t name = std::uint64_t{query.query} << 32 | asker; head.last_answered.exchange(name) != name) {
    for (const Snapshot& snapshot : node_journals_.snapshots(records_sent)) snapshot.append_to(message.bytes);
  }
  messenger_.send(std::move(message));
}

void Collector::read_messages(Answers* answers) {
  while (const std::optional<Messenger::Message> message = messenger_.receive()) {
    std::span<const std::byte> bytes = message->bytes;
    Header header{};
    take(bytes, header);
    if (!header.is_answer) {
      answer(message->peer, header);
      continue;
    }
    if (header.purpose == Purpose::routine) --unanswered_[message->peer];
    if (answers == nullptr || header.query != queries_) continue;
    answers->is_outranked |= header.holder < node_journals_.rank();
    while (!bytes.empty()) answers->add(Snapshot::take_from(bytes));
  }
}

std::optional<std::vector<Snapshot>> Collector::gather(Purpose purpose, Clock::duration timeout) {
  const std::lock_guard lock(mutex_);
  node_journals_.head().last_query = Clock::now();
  Answers answers{.has_answered = std::vector<bool>(job_size_)};
  for (Snapshot& snapshot : node_journals_.snapshots()) answers.add(std::move(snapshot));

  const NodeJournals::Claim* claim = claim_for(purpose);
  std::vector<std::byte> query;
  append(query, Header{++queries_, claim != nullptr ? claim->round() : 0, node_journals_.rank(), purpose, false});
  unanswered_.resize(job_size_);
  for (int peer = 0; peer < job_size_; ++peer) {
    if (answers.has_answered[peer] || (claim == nullptr && unanswered_[peer] == most_unanswered)) continue;
    unanswered_[peer] += claim == nullptr;
    messenger_.send({peer, query});
  }
  const Clock::time_point end = Clock::now() + timeout;
  while (std::ssize(answers.snapshots) < job_size_ && !answers.is_outranked && Clock::now() < end) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    read_messages(&answers);
  }
  if (answers.is_outranked) return std::nullopt;
  std::sort(answers.snapshots.begin(), answers.snapshots.end(),
            [](const Snapshot& a, const Snapshot& b) { return a.head.rank < b.head.rank; });
  return std::move(answers.snapshots);
}

}  // namespace tutti::check
