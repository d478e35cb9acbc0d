#include "transport/multicast_sender.hpp"

#include <bit>
#include <chrono>
#include <thread>

#include "base/error.hpp"

namespace tutti {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// A receiver uses each tag's value as its executor lane too.
enum Tag : int { notice_tag = 1, report_tag, repair_tag };

constexpr std::size_t usual_block_bytes = 64 * kib;
constexpr std::uint64_t all_packets = UINT64_MAX;
/// A packet counts as lost once its block's notice has arrived and no missing packet has for this long.
constexpr auto reordering = 1ms;
constexpr std::size_t first_window = 2;
/// Packets further apart than this are read in batches, which leaves the CPU to whoever shares it.
constexpr auto slow_gap = 20us;
constexpr auto batch_sleep = 100us;

}  // namespace

MulticastSender::MulticastSender(std::unique_ptr<Datagrams> group, Executor& executor, Terms terms, int member)
    : group_(std::move(group)),
      executor_(executor),
      terms_(std::move(terms)),
      member_(member),
      body_bytes_(terms_.packet_bytes - sizeof(PacketHead)),
      block_packets_(std::min<std::size_t>(usual_block_bytes / body_bytes_, 64)),
      widest_window_(std::clamp<std::size_t>(terms_.buffer_bytes / block_bytes(), 1, Executor::most_lanes - 1)),
      window_(static_cast<double>(std::min(widest_window_, first_window))),
      // The next broadcast may start while this member is a window behind.
      inbox_(terms_.key, body_bytes_, (2 * widest_window_ + 1) * block_packets_) {}

template <class Visit>
void MulticastSender::for_each_packet(std::size_t bytes, std::uint64_t which, Visit visit) const {
  for (std::size_t index = 0; index * body_bytes_ < bytes; ++index) {
    if ((which >> index & 1) != 0)
      visit(index, index * body_bytes_, std::min(body_bytes_, bytes - index * body_bytes_));
  }
}

void MulticastSender::send(std::uint64_t sequence, std::span<const std::byte> body) {
  const PacketHead head{terms_.key, sequence};
  const auto has_left = [&] { return group_->send(std::as_bytes(std::span(&head, 1)), body); };
  if (!has_left()) executor_.wait_until([&] { return progress(), has_left(); });
}

bool MulticastSender::read_packets() {
  bool has_progressed = false;
  // The count is bounded, so that a flood of foreign packets cannot hold this rank forever.
  for (std::size_t count = 0; count < block_packets_; ++count) {
    const std::span<const std::byte> packet = group_->receive();
    if (packet.data() == nullptr) break;
    has_progressed |= inbox_.take(packet);
  }
  return has_progressed;
}

bool MulticastSender::probe() {
  const std::vector<std::byte> body(body_bytes_);
  const std::uint64_t all = UINT64_MAX >> (64 - terms_.ranks.size());
  inbox_.heard |= std::uint64_t{1} << member_;
  // Several copies go at once, since a member stops probing when it has heard all others. The retries give switches
  // time to learn of the group.
  for (const auto timeout : {5ms, 20ms, 50ms, 100ms}) {
    for (int copy = 0; copy < 3; ++copy) send(PacketHead::first_probe + member_, body);
    const Clock::time_point deadline = Clock::now() + timeout;
    executor_.wait_until([&] { return read_packets(), inbox_.heard == all || Clock::now() > deadline; });
  }
  return inbox_.heard == all;
}

void MulticastSender::write(std::span<const std::byte> data) {
  for (std::size_t at = 0; at < data.size(); at += block_bytes()) {
    while (sent_blocks_.size() >= static_cast<std::size_t>(window_)) executor_.wait_until([&] { return progress(); });
    write_block(data.subspan(at, std::min(block_bytes(), data.size() - at)));
  }
}

void MulticastSender::write_block(std::span<const std::byte> block) {
  const std::uint64_t first = std::exchange(next_sequence_, next_sequence_ + block_packets_);
  for_each_packet(block.size(), all_packets, [&](std::size_t index, std::size_t at, std::size_t bytes) {
    send(first + index, block.subspan(at, bytes));
  });
  inbox_.forget_before(next_sequence_);

  const auto lane = static_cast<int>(1 + first / block_packets_ % (Executor::most_lanes - 1));
  SentBlock& sent = sent_blocks_.emplace_back(SentBlock{lane, {first, block.size()}, {block.begin(), block.end()}});
  sent.reports.resize(terms_.ranks.size());
  for (int member = 0; member < std::ssize(terms_.ranks); ++member) {
    if (member == member_) continue;
    executor_.receive(lane, terms_.ranks[member], std::as_writable_bytes(std::span(&sent.reports[member], 1)),
                      report_tag);
    executor_.send(lane, terms_.ranks[member], std::as_bytes(std::span(&sent.notice, 1)), notice_tag);
  }
}

void MulticastSender::repair(SentBlock& sent) {
  std::vector<std::size_t> ends = {0};
  int most_lost = 0;
  for (const std::uint64_t report : sent.reports) {
    for_each_packet(sent.data.size(), report, [&](std::size_t, std::size_t at, std::size_t bytes) {
      sent.repairs.insert(sent.repairs.end(), &sent.data[at], &sent.data[at] + bytes);
      ++repaired_packets_;
    });
    ends.push_back(sent.repairs.size());
    most_lost = std::max(most_lost, std::popcount(report));
  }
  for (std::size_t member = 0; member < terms_.ranks.size(); ++member)
    executor_.send(sent.lane, terms_.ranks[member],
                   std::span(sent.repairs).subspan(ends[member], ends[member + 1] - ends[member]), repair_tag);
  sent.is_repaired = true;
  // A queue that overflows drops packets in runs, and a poor link one here and there.
  const bool has_overflown = 4 * static_cast<std::size_t>(most_lost) > block_packets_;
  window_ =
      std::clamp(has_overflown ? window_ / 2 : window_ + 0.25 / window_, 1.0, static_cast<double>(widest_window_));
}

/// Repairs the blocks whose reports have arrived, and retires the finished ones. True if anything has progressed.
bool MulticastSender::progress() {
  bool has_progressed = executor_.advance();
  for (SentBlock& sent : sent_blocks_) {
    if (sent.is_repaired) continue;
    if (!executor_.is_idle(sent.lane)) break;
    repair(sent);
  }
  for (; !sent_blocks_.empty() && sent_blocks_.front().is_repaired && executor_.is_idle(sent_blocks_.front().lane);
       has_progressed = true)
    sent_blocks_.pop_front();
  return has_progressed;
}

void MulticastSender::read(int sender, std::span<std::byte> data) {
  for (std::size_t at = 0; at < data.size(); at += block_bytes())
    read_block(terms_.ranks[sender], data.subspan(at, std::min(block_bytes(), data.size() - at)));
}

void MulticastSender::read_block(int sender, std::span<std::byte> block) {
  const Notice expected{next_sequence_, block.size()};
  Notice notice{};
  executor_.receive(notice_tag, sender, std::as_writable_bytes(std::span(&notice, 1)), notice_tag);
  std::uint64_t missing = UINT64_MAX >> (64 - divide_up(block.size(), body_bytes_));
  const auto collect = [&] {
    const bool has_progressed = read_packets();
    for_each_packet(block.size(), missing, [&](std::size_t index, std::size_t at, std::size_t bytes) {
      const std::byte* body = inbox_.find(expected.first_sequence + index, bytes);
      if (body == nullptr) return;
      std::memcpy(&block[at], body, bytes);
      missing &= ~(std::uint64_t{1} << index);
    });
    return has_progressed;
  };
  while (missing != 0 && !executor_.is_idle(notice_tag)) {
    const Clock::time_point start = Clock::now();
    executor_.wait_until([&] {
      if (collect() || missing == 0 || executor_.advance() || executor_.is_idle(notice_tag)) return true;
      if (Clock::now() - start > slow_gap) std::this_thread::sleep_for(batch_sleep);
      return false;
    });
  }
  for (std::uint64_t before = 0; missing != 0 && before != missing;) {
    before = missing;
    const Clock::time_point deadline = Clock::now() + reordering;
    executor_.wait_until([&] {
      // The clock is read first, so that packets that arrived while this rank was descheduled still count.
      const bool is_late = Clock::now() > deadline;
      return (!collect() && is_late) || missing != before;
    });
  }

  if (executor_.is_idle(report_tag)) sent_reports_.clear();
  executor_.send(report_tag, sender, std::as_bytes(std::span(&sent_reports_.emplace_back(missing), 1)), report_tag);
  executor_.await(notice_tag);
  if (notice != expected) throw Error("the ranks of a broadcast disagree on its length");
  std::size_t lost_bytes = 0;
  for_each_packet(block.size(), missing, [&](std::size_t, std::size_t, std::size_t bytes) { lost_bytes += bytes; });
  repair_.resize(lost_bytes);
  executor_.receive(repair_tag, sender, repair_, repair_tag);
  if (lost_bytes > 0)
    executor_.wait_until([&] { return read_packets(), executor_.advance(), executor_.is_idle(repair_tag); });
  const std::byte* next = repair_.data();
  for_each_packet(block.size(), missing, [&](std::size_t, std::size_t at, std::size_t bytes) {
    std::memcpy(&block[at], std::exchange(next, next + bytes), bytes);
  });
  inbox_.forget_before(next_sequence_ += block_packets_);
}

void MulticastSender::end() {
  while (!sent_blocks_.empty()) executor_.wait_until([&] { return progress(); });
  executor_.await(report_tag);
}

}  // namespace tutti
