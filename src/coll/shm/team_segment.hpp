#pragma once

#include <atomic>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/arithmetic.hpp"
#include "coll/fingerprint.hpp"

// The shared memory of a rank's teams. Only its owner writes to it, but for the ping-pong buffer and a timed barrier.
// Every atomic that the on-node algorithms share between ranks is in this file.

namespace tutti {

/// A call number and a step. Calls are numbered alike on all ranks of a team, and the numbers only ever rise, also when
/// a segment passes to another team. Steps count within a call, and ranks need not take equally many.
struct SequenceNumber {
  std::uint64_t call = 0;
  std::uint32_t step = 0;

  friend bool operator<(const SequenceNumber& a, const SequenceNumber& b) {
    return a.call < b.call || (a.call == b.call && a.step < b.step);
  }
};

/// A call's key: its number, followed by its fingerprint. Flags carry the key in place of the number. They are only
/// ever compared for equality, so the number's highest bits can be dropped.
constexpr std::uint64_t call_key(std::uint64_t call, Fingerprint fingerprint) {
  return call << Fingerprint::bits | fingerprint.value();
}

/// A sequence number that other ranks read. The step is stored first and loaded last, so a reader never combines a call
/// with the step of an earlier one.
class SharedSequenceNumber {
 public:
  void store(SequenceNumber sequence) {
    step_.store(sequence.step, std::memory_order_release);
    call_.store(sequence.call, std::memory_order_release);
  }
  SequenceNumber load() const {
    const std::uint64_t call = call_.load(std::memory_order_acquire);
    return {call, step_.load(std::memory_order_acquire)};
  }
  bool is(SequenceNumber sequence) const {
    return call_.load(std::memory_order_acquire) == sequence.call &&
           step_.load(std::memory_order_acquire) == sequence.step;
  }

  /// `is` for a call's first header, which has a short fingerprint (see `Channel::set_short_fingerprint`) in place of
  /// its step. The lower 16 bits of two fingerprints are compared only if neither are 0.
  bool has_fingerprint(std::uint64_t call, std::uint32_t short_fingerprint) const {
    if (call_.load(std::memory_order_acquire) != call) return false;
    const std::uint32_t found = step_.load(std::memory_order_acquire);
    if (found == short_fingerprint) [[likely]]
      return true;
    return found >> 16 == short_fingerprint >> 16 && ((found & 0xffff) == 0 || (short_fingerprint & 0xffff) == 0);
  }

 private:
  std::atomic<std::uint64_t> call_;
  std::atomic<std::uint32_t> step_;

 public:
  /// A word for the enclosing Header or Signal to use; it would be padding otherwise.
  std::uint32_t spare;
};

/// How a sender cuts its message into fragments. Readers follow this, so their own choice may differ.
struct FragmentDescriptor {
  std::uint64_t total_bytes = 0;  ///< of the whole message to one reader
  std::uint32_t piece_bytes = 0;  ///< of each step's piece but the last
  std::uint32_t stride = 0;       ///< from one reader's piece to the next one's; 0 if all read the same

  friend bool operator==(const FragmentDescriptor&, const FragmentDescriptor&) = default;

  /// A stride saying that the payload starts with a fragment descriptor for each reader, whose stride is the offset of
  /// its piece.
  static constexpr std::uint32_t directory = UINT32_MAX;
};

/// Announces one step's payload. A small payload follows on the same cache line.
struct Header {
  SharedSequenceNumber sequence;  ///< `spare` says where the payload is; 0 for right behind the header
  FragmentDescriptor descriptor;

  void post(SequenceNumber when, FragmentDescriptor how, std::uint32_t payload_place) {
    descriptor = how;
    sequence.spare = payload_place;
    sequence.store(when);
  }

  std::byte* inline_payload() const { return shifted(this, sizeof *this); }
};

/// A flag that carries one bit. Its owner sets it again only after all its readers have read it.
class Signal {
 public:
  void raise(SequenceNumber sequence, bool flag_bit) {
    sequence_.spare = flag_bit;
    sequence_.store(sequence);
  }
  bool is(SequenceNumber sequence) const { return sequence_.is(sequence); }
  bool flag_bit() const { return sequence_.spare != 0; }

 private:
  SharedSequenceNumber sequence_;
};

/// The votes that the ranks may hold at the start of a call, in the order in which they are held.
enum class Question : std::uint8_t { device, morton, heap_trial, heap, cma_trial, cma, none };

/// A rank's answer in its latest vote. The stored word only rises, so a vote that the rank has skipped reads as no.
class Answer {
 public:
  void give(std::uint64_t call, Question question, bool yes) {
    word_.store(no(call, question) + yes, std::memory_order_release);
  }

  /// Empty if the rank has not yet reached that vote.
  std::optional<bool> to(std::uint64_t call, Question question) const {
    const std::uint64_t word = word_.load(std::memory_order_acquire);
    return word < no(call, question) ? std::nullopt : std::optional(word == no(call, question) + 1);
  }

 private:
  static std::uint64_t no(std::uint64_t call, Question question) { return call * 16 + 2 * static_cast<int>(question); }

  std::atomic<std::uint64_t> word_;
};

/// Equal blocks, `stride` apart, at an address in the process of the segment's owner.
struct Region {
  const std::byte* address = nullptr;
  std::size_t bytes = 0;
  std::ptrdiff_t stride = 0;

  /// A stride saying that the owner's scratch holds a Region for each rank.
  static constexpr std::ptrdiff_t directory = PTRDIFF_MIN;
};

/// The buffers of the owner's call, on one cache line with the answer that lets peers access them.
struct BufferDescriptor {
  Answer answer;
  Region send;
  Region receive;
  std::uint32_t element_bytes;
  std::uint32_t reach_mib;  ///< how far into the owner's heap the buffers extend
};

/// See TimedBarrier.
struct TimedBarrierWords {
  std::atomic<std::uint64_t> state;
  std::atomic<std::uint64_t> passed;
};

/// The places of a rank's headers, each with room for a short payload. `first_lines` is odd, which spreads the flags
/// over the cache's sets.
template <std::size_t first_lines, std::size_t later_count>
struct HeaderSlots {
  template <std::size_t lines>
  struct alignas(line_bytes) Slot {
    Header header;
    std::byte data[lines * line_bytes - sizeof(Header)];
  };

  Slot<first_lines> first[32];  ///< for the opening header of each call
  Slot<1> later[later_count];
};

/// What all of a team's ranks may touch of one rank. It is small, since every peer pays page tables for it.
struct alignas(4 * kib) TeamSegment {
  static constexpr std::size_t first_slots = 32;
  static constexpr std::size_t remembered_calls = 2 * first_slots;

  /// The owner has finished reading everything before this sequence number.
  alignas(2 * line_bytes) SharedSequenceNumber progress;
  alignas(2 * line_bytes) BufferDescriptor buffer_descriptor;
  /// The row of the staging area whose scratch the owner has last offered its peers.
  std::uint32_t scratch_row;
  /// The tree barrier's flags.
  alignas(2 * line_bytes) Signal arrived;
  alignas(2 * line_bytes) Signal released;
  /// Set once the owner has made its CMA copies to or from a root, which lets the next rank start.
  alignas(2 * line_bytes) Signal turn;
  /// All ranks write to those of rank 0.
  alignas(2 * line_bytes) mutable TimedBarrierWords timed_barrier;
  /// What the owner tells its node of a subteam that is forming, which spares the other nodes those bytes.
  alignas(2 * line_bytes) std::atomic<std::uint64_t> offer;
  /// The `call_key` of each of the owner's latest calls, indexed by call number.
  alignas(2 * line_bytes) std::atomic<std::uint64_t> keys[remembered_calls];
  /// Only a team that is too large for LargeSlots uses these.
  alignas(2 * line_bytes) HeaderSlots<3, 64> slots;
};

/// A small team's slots, through which the `flag` algorithms pass whole blocks.
struct alignas(4 * kib) LargeSlots : HeaderSlots<33, 256> {
  static constexpr int most_ranks = 16;
  static constexpr std::size_t inline_bytes = sizeof(Slot<33>::data);
};

/// Where a rank puts larger payloads. Its teams share a few of these; see StagingPool.
struct alignas(4 * kib) StagingArea {
  /// On CPUs whose cache lines do not migrate (see `do_lines_migrate`), writing a line is much slower while a reader
  /// still caches it. So the staging buffer is larger than a core's own cache.
  static constexpr std::size_t staging_bytes = 3 * mib / 2;
  /// With room for this many payloads in the staging buffer, a rank can always post ahead of what it reads.
  static constexpr std::size_t steps_per_staging_buffer = 4;
  static constexpr std::size_t step_bytes = staging_bytes / steps_per_staging_buffer;
  static constexpr std::size_t scratch_bytes = 128 * kib;

  std::byte unused[staging_offset_bytes];
  std::byte stage[staging_bytes];
  /// Scratch for packed operands, or for a buffer descriptor's Region of each rank.
  std::byte packed_input[scratch_bytes];
  std::byte packed_output[scratch_bytes];
};

/// Carries payloads in both directions in a team of two. It belongs to the rank that has last read it.
struct alignas(4 * kib) PingPongBuffer {
  std::byte data[StagingArea::scratch_bytes];
};

static_assert(sizeof(Header) == 32 && sizeof(BufferDescriptor) <= line_bytes && sizeof(TeamSegment) == 12 * kib);

}  // namespace tutti
