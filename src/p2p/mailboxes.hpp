#pragma once

#include <algorithm>
#include <array>

#include "p2p/ring.hpp"
#include "progress/kernel.hpp"

namespace tutti::p2p {

/// The words that other ranks share with one rank. Each group has cache lines of its own.
struct Mailbox {
  static constexpr int most_ranks = 4096;
  static constexpr std::size_t apart = 2 * line_bytes;

  /// The bits of `is_asleep`: a thread of the program's waits for a record on that word, or on a descriptor.
  static constexpr std::uint32_t on_futex = 1;
  static constexpr std::uint32_t on_descriptor = 2;

  // Written by senders.
  alignas(apart) std::atomic<std::uint32_t> inbox;  ///< the number of the latest cell, or 0
  std::atomic<std::uint32_t> rings_taken;

  // Read by every send, and seldom written.
  alignas(apart) progress::Kernel::Word is_asleep;
  progress::Doorbell doorbell;   ///< of the progress thread
  std::atomic<bool> is_stopped;  ///< the owner may never look after its messages again

  // Written by the owner all the time, and read by ranks that have waited long for it.
  alignas(apart) std::atomic<std::uint32_t> heartbeat;  ///< changes while it looks after its messages
  std::atomic<std::uint32_t> heartbeat_after_visit;     ///< the latest that its progress thread has made
  std::atomic<std::uint32_t> pending_receives;
  std::atomic<std::uint32_t> unexpected_mebibytes;
  std::atomic<bool> is_copying;

  /// A bit for each rank that holds records for the owner which its queue had no room for.
  alignas(apart) std::array<std::atomic<std::uint64_t>, most_ranks / 64> backlogs;
};

/// The layout of a node's memory for messages: all mailboxes, all ranks' cells, and then the rings towards each rank.
/// It starts as zeros, and only what is used gets touched.
class Mailboxes {
 public:
  static constexpr int cells_per_rank = 256;
  static constexpr std::size_t cell_length = 2 * kib;
  static constexpr int most_rings = 32;

  static std::size_t bytes_for(int ranks) { return Mailboxes(nullptr, ranks).ring_offset(ranks, 0); }

  Mailboxes(std::byte* memory, int ranks) : memory_(memory), ranks_(ranks) {}

  int ranks() const { return ranks_; }
  int rings_per_rank() const { return std::min(ranks_ - 1, most_rings); }
  std::size_t ring_capacity() const { return ranks_ <= 8 ? 256 * kib : 64 * kib; }

  Mailbox& operator[](int rank) const { return reinterpret_cast<Mailbox*>(memory_)[rank]; }

  /// Cells are numbered through the node from 1.
  static std::uint32_t cell_number(int owner, int index) { return owner * cells_per_rank + index + 1; }
  static int owner_of(std::uint32_t cell) { return static_cast<int>((cell - 1) / cells_per_rank); }
  Record& cell(std::uint32_t number) const { return *reinterpret_cast<Record*>(memory_ + cell_offset(number)); }

  Ring ring(int receiver, int number) const {
    return {memory_ + ring_offset(receiver, number) + Ring::head_bytes, ring_capacity() - 1};
  }

 private:
  std::size_t cell_offset(std::size_t number) const {
    return ranks_ * sizeof(Mailbox) + (number - 1) * Record::bytes_for(cell_length);
  }
  std::size_t ring_offset(std::size_t receiver, int number) const {
    return cell_offset(cell_number(ranks_, 0)) +
           (receiver * rings_per_rank() + number) * Ring::bytes_for(ring_capacity());
  }

  std::byte* memory_;
  int ranks_;
};

}  // namespace tutti::p2p
