#include "check/collector.hpp"

#include <algorithm>
#include <thread>

#include "base/serialization.hpp"

namespace tutti::check {
namespace {

/// A rank on another node shows less of its trail, since a job may have many.
constexpr std::size_t records_sent = 32;
/// A rank that reads no letters for a long time gets no more routine ones than this.
constexpr int most_unanswered = 2;

}  // namespace

struct Inquiry::Header {
  std::uint32_t query;
  std::uint32_t round;  ///< of the claim
  std::int32_t holder;  ///< of the claim on the node that answers
  Purpose purpose;
  bool is_answer;
};

struct Inquiry::Harvest {
  std::vector<Testimony> testimonies;
  std::vector<bool> is_heard;
  bool is_outranked = false;

  void add(Testimony testimony) {
    if (is_heard[testimony.head.rank]) return;
    is_heard[testimony.head.rank] = true;
    testimonies.push_back(std::move(testimony));
  }
};

Inquiry::Inquiry(const Archive& archive, Post& post, int job_size)
    : archive_(archive), post_(post), job_size_(job_size) {}

Archive::Claim* Inquiry::claim_for(Purpose purpose) const {
  if (purpose == Purpose::routine) return nullptr;
  return purpose == Purpose::hang_report ? &archive_.head().hang_report : &archive_.head().error_report;
}

void Inquiry::serve() {
  if (!spans_nodes()) return;
  if (const std::unique_lock turn(mutex_, std::try_to_lock); turn) read_letters(nullptr);
}

void Inquiry::answer(int asker, Header query) {
  Archive::Head& head = archive_.head();
  head.last_inquiry = Clock::now();
  if (Archive::Claim* claim = claim_for(query.purpose)) {
    if (claim->take(query.round, asker) && query.purpose == Purpose::hang_report) head.last_hang_report = Clock::now();
    query.holder = claim->holder();
  }
  query.is_answer = true;
  Post::Letter letter{asker};
  append(letter.bytes, query);
  if (const std::uint64_t name = std::uint64_t{query.query} << 32 | asker; head.last_answered.exchange(name) != name) {
    for (const Testimony& testimony : archive_.testimonies(records_sent)) testimony.append_to(letter.bytes);
  }
  post_.send(std::move(letter));
}

void Inquiry::read_letters(Harvest* harvest) {
  while (const std::optional<Post::Letter> letter = post_.receive()) {
    std::span<const std::byte> bytes = letter->bytes;
    Header header{};
    take(bytes, header);
    if (!header.is_answer) {
      answer(letter->peer, header);
      continue;
    }
    if (header.purpose == Purpose::routine) --unanswered_[letter->peer];
    if (harvest == nullptr || header.query != queries_) continue;
    harvest->is_outranked |= header.holder < archive_.rank();
    while (!bytes.empty()) harvest->add(Testimony::take_from(bytes));
  }
}

std::optional<std::vector<Testimony>> Inquiry::gather(Purpose purpose, Clock::duration patience) {
  const std::lock_guard turn(mutex_);
  archive_.head().last_inquiry = Clock::now();
  Harvest harvest{.is_heard = std::vector<bool>(job_size_)};
  for (Testimony& testimony : archive_.testimonies()) harvest.add(std::move(testimony));

  const Archive::Claim* claim = claim_for(purpose);
  std::vector<std::byte> query;
  append(query, Header{++queries_, claim != nullptr ? claim->round() : 0, archive_.rank(), purpose, false});
  unanswered_.resize(job_size_);
  for (int peer = 0; peer < job_size_; ++peer) {
    if (harvest.is_heard[peer] || (claim == nullptr && unanswered_[peer] == most_unanswered)) continue;
    unanswered_[peer] += claim == nullptr;
    post_.send({peer, query});
  }
  const Clock::time_point end = Clock::now() + patience;
  while (std::ssize(harvest.testimonies) < job_size_ && !harvest.is_outranked && Clock::now() < end) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    read_letters(&harvest);
  }
  if (harvest.is_outranked) return std::nullopt;
  std::sort(harvest.testimonies.begin(), harvest.testimonies.end(),
            [](const Testimony& a, const Testimony& b) { return a.head.rank < b.head.rank; });
  return std::move(harvest.testimonies);
}

}  // namespace tutti::check
