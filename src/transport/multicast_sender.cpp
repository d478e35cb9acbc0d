#include "transport/multicast_sender.hpp"

#include <bit>
#include <chrono>
#include <thread>

#include "base/error.hpp"

namespace tutti {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Each is also the lane on which a receiver has it.
enum Tag : int { notice_tag = 1, report_tag, repair_tag };

constexpr std::size_t usual_block_bytes = 64 * kib;
constexpr std::uint64_t all_packets = UINT64_MAX;
/// How long a packet may lag behind its notice and behind all other packets.
constexpr auto reordering = 1ms;
constexpr std::size_t first_window = 2;
/// Packets further apart than this are read in batches, which leaves the CPU to whoever shares it.
constexpr auto slow_gap = 20us;
constexpr auto nap = 100us;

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
  if (!has_left()) executor_.wait_until([&] { return tend(), has_left(); });
}

bool MulticastSender::listen() {
  bool has_news = false;
  // A stranger's flood must not hold this rank for good.
  for (std::size_t count = 0; count < block_packets_; ++count) {
    const std::span<const std::byte> packet = group_->receive();
    if (packet.data() == nullptr) break;
    has_news |= inbox_.take(packet);
  }
  return has_news;
}

bool MulticastSender::probe() {
  const std::vector<std::byte> body(body_bytes_);
  const std::uint64_t all = UINT64_MAX >> (64 - terms_.ranks.size());
  inbox_.heard |= std::uint64_t{1} << member_;
  // A few copies go at once, since a member that has heard all leaves. Switches take a moment to learn of a group.
  for (const auto patience : {5ms, 20ms, 50ms, 100ms}) {
    for (int copy = 0; copy < 3; ++copy) send(PacketHead::first_probe + member_, body);
    const Clock::time_point deadline = Clock::now() + patience;
    executor_.wait_until([&] { return listen(), inbox_.heard == all || Clock::now() > deadline; });
  }
  return inbox_.heard == all;
}

void MulticastSender::write(std::span<const std::byte> data) {
  for (std::size_t at = 0; at < data.size(); at += block_bytes()) {
    while (flights_.size() >= static_cast<std::size_t>(window_)) executor_.wait_until([&] { return tend(); });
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
  Flight& flight = flights_.emplace_back(Flight{lane, {first, block.size()}, {block.begin(), block.end()}});
  flight.reports.resize(terms_.ranks.size());
  for (int member = 0; member < std::ssize(terms_.ranks); ++member) {
    if (member == member_) continue;
    executor_.receive(lane, terms_.ranks[member], std::as_writable_bytes(std::span(&flight.reports[member], 1)),
                      report_tag);
    executor_.send(lane, terms_.ranks[member], std::as_bytes(std::span(&flight.notice, 1)), notice_tag);
  }
}

void MulticastSender::repair(Flight& flight) {
  std::vector<std::size_t> ends = {0};
  int most_lost = 0;
  for (const std::uint64_t report : flight.reports) {
    for_each_packet(flight.data.size(), report, [&](std::size_t, std::size_t at, std::size_t bytes) {
      flight.repairs.insert(flight.repairs.end(), &flight.data[at], &flight.data[at] + bytes);
      ++repaired_packets_;
    });
    ends.push_back(flight.repairs.size());
    most_lost = std::max(most_lost, std::popcount(report));
  }
  for (std::size_t member = 0; member < terms_.ranks.size(); ++member)
    executor_.send(flight.lane, terms_.ranks[member],
                   std::span(flight.repairs).subspan(ends[member], ends[member + 1] - ends[member]), repair_tag);
  flight.is_repaired = true;
  // A queue that overflows drops packets in runs, and a poor link one here and there.
  const bool has_overflown = 4 * static_cast<std::size_t>(most_lost) > block_packets_;
  window_ =
      std::clamp(has_overflown ? window_ / 2 : window_ + 0.25 / window_, 1.0, static_cast<double>(widest_window_));
}

/// Whether it has got on.
bool MulticastSender::tend() {
  bool has_news = executor_.advance();
  for (Flight& flight : flights_) {
    if (flight.is_repaired) continue;
    if (!executor_.is_idle(flight.lane)) break;
    repair(flight);
  }
  for (; !flights_.empty() && flights_.front().is_repaired && executor_.is_idle(flights_.front().lane); has_news = true)
    flights_.pop_front();
  return has_news;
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
    const bool has_news = listen();
    for_each_packet(block.size(), missing, [&](std::size_t index, std::size_t at, std::size_t bytes) {
      const std::byte* body = inbox_.find(expected.first_sequence + index, bytes);
      if (body == nullptr) return;
      std::memcpy(&block[at], body, bytes);
      missing &= ~(std::uint64_t{1} << index);
    });
    return has_news;
  };
  while (missing != 0 && !executor_.is_idle(notice_tag)) {
    const Clock::time_point start = Clock::now();
    executor_.wait_until([&] {
      if (collect() || missing == 0 || executor_.advance() || executor_.is_idle(notice_tag)) return true;
      if (Clock::now() - start > slow_gap) std::this_thread::sleep_for(nap);
      return false;
    });
  }
  for (std::uint64_t before = 0; missing != 0 && before != missing;) {
    before = missing;
    const Clock::time_point deadline = Clock::now() + reordering;
    executor_.wait_until([&] {
      // The clock comes first, so that what has arrived while this rank had no CPU still counts.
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
    executor_.wait_until([&] { return listen(), executor_.advance(), executor_.is_idle(repair_tag); });
  const std::byte* next = repair_.data();
  for_each_packet(block.size(), missing, [&](std::size_t, std::size_t at, std::size_t bytes) {
    std::memcpy(&block[at], std::exchange(next, next + bytes), bytes);
  });
  inbox_.forget_before(next_sequence_ += block_packets_);
}

void MulticastSender::end() {
  while (!flights_.empty()) executor_.wait_until([&] { return tend(); });
  executor_.await(report_tag);
}

}  // namespace tutti
