#pragma once

#include <deque>
#include <memory>

#include "transport/datagrams.hpp"
#include "transport/executor.hpp"
#include "transport/inbox.hpp"

namespace tutti {

/// Reliable broadcasts over a multicast group, from any of its members.
///
/// Data goes in blocks of up to 64 packets. For each block three messages take the reliable transport: the sender's
/// **notice** that it has left, each receiver's **report** of the packets that it lacks, and the **repair** with those.
/// So nothing is sent twice by multicast, and no timer decides more than how long a late packet is waited for. Only a
/// window of blocks may be unreported, which paces the sender to its slowest receiver.
class MulticastSender {
 public:
  /// The parameters of the multicast group, equal on all members.
  struct Terms {
    std::uint64_t key;
    std::size_t packet_bytes;
    std::size_t buffer_bytes;
    std::vector<int> ranks;  ///< of the members
  };

  /// It uses all lanes of the executor but the first.
  MulticastSender(std::unique_ptr<Datagrams> group, Executor& executor, Terms terms, int member);

  std::size_t block_bytes() const { return block_packets_ * body_bytes_; }

  /// Whether the packets of all other members reach this one. All members call it together.
  bool probe();

  /// The receivers `read` what the sender has written, in the same pieces. Then all `end` the broadcast. These throw
  /// Error if they disagree.
  void write(std::span<const std::byte> data);
  void read(int sender, std::span<std::byte> data);
  void end();

  /// The number of packets that this member has resent since the last call.
  std::uint64_t take_repairs() { return std::exchange(repaired_packets_, 0); }

 private:
  struct Notice {
    std::uint64_t first_sequence;
    std::uint64_t bytes;

    friend bool operator==(const Notice&, const Notice&) = default;
  };

  struct SentBlock {
    int lane;
    Notice notice;
    std::vector<std::byte> data;
    std::vector<std::uint64_t> reports;  ///< by member, a bit for each packet
    std::vector<std::byte> repairs;
    bool is_repaired = false;
  };

  template <class Visit>
  void for_each_packet(std::size_t bytes, std::uint64_t which, Visit visit) const;
  void send(std::uint64_t sequence, std::span<const std::byte> body);
  void write_block(std::span<const std::byte> block);
  void repair(SentBlock& sent);
  bool progress();
  bool read_packets();
  void read_block(int sender, std::span<std::byte> block);

  std::unique_ptr<Datagrams> group_;
  Executor& executor_;
  Terms terms_;
  int member_;
  std::size_t body_bytes_;
  std::size_t block_packets_;
  std::size_t widest_window_;
  double window_;  ///< in blocks
  Inbox inbox_;
  std::uint64_t next_sequence_ = 0;
  std::deque<SentBlock> sent_blocks_;
  std::deque<std::uint64_t> sent_reports_;
  std::vector<std::byte> repair_;
  std::uint64_t repaired_packets_ = 0;
};

}  // namespace tutti
