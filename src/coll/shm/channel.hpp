#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/waiter.hpp"
#include "coll/shm/team_segment.hpp"
#include "kernels/copy.hpp"

namespace tutti {

/// A list of ranks of a team. The list lives as long as the channel.
using Ranks = std::span<const int>;

/// One rank's access to a team's shared-memory segments: the primitives in which the on-node algorithms are written.
///
/// In each step of a call a rank may post one header with a payload (`room`, then `publish`), read the headers that
/// others posted in that step (`header`), and say that it has read them (`consumed`). A slot or a part of the staging
/// buffer is reused once the readers named in `publish` have consumed it, so no call needs a closing barrier and a
/// sender can run ahead.
class Channel {
 public:
  struct Options {
    Waiter::Options waiting;
    bool lines_migrate = false;      ///< see `do_lines_migrate`; may differ between ranks
    bool reports_mismatches = true;  ///< false if the checker finds and reports mismatched calls
  };

  /// `segments` has one segment per rank, and `first_call` exceeds every call number that any of the segments has seen.
  Channel(int rank, std::span<TeamSegment* const> segments, std::uint64_t first_call, Options options);

  /// Starts over on other segments of the same ranks. `first_call` must also exceed `call()`.
  void renew(std::span<TeamSegment* const> segments, std::uint64_t first_call);

  int rank() const { return rank_; }
  int size() const { return size_; }
  std::uint64_t call() const { return call_; }
  TeamSegment& own_segment() const { return *own_; }
  Waiter& waiter() { return waiter_; }

  /// From now on this rank sees only the flags of peers that have begun the same call.
  [[gnu::always_inline]] void begin_call(Fingerprint fingerprint) {
    key_ = call_key(call_, fingerprint);
    own_->keys[call_ % TeamSegment::remembered_calls].store(key_, std::memory_order_relaxed);
  }

  /// The sequence number that this call's flags carry in `step`.
  SequenceNumber sequence(std::uint32_t step) const { return {key_, step}; }

  /// True if `peer` has made the same call. The peer must be known to have begun a call with this number.
  bool has_same_call(int peer) const { return key_of(peer) == key_; }

  /// Makes long waits throw Mismatch if a peer has made another call. The channel must not move afterwards.
  void watch_for_mismatches();

  /// The rank numbers that a Mismatch reports, by rank in the team. Empty to report the team's own numbers.
  std::vector<int> rank_names;

  /// Extends the fingerprint of a call that runs in one step. The call's first header carries `value`, the stamp, and
  /// this rank sees only headers with a matching stamp.
  void set_short_fingerprint(std::uint32_t value) { short_fingerprint_ = value; }

  /// The other ranks, starting after this one, so that the ranks do not all access the same peer first.
  Ranks others() const { return others_; }
  Ranks higher() const { return others().first(size_ - 1 - rank_); }
  Ranks lower() const { return others().last(rank_); }
  Ranks only(int peer) const { return others().subspan(place(rank_, peer), 1); }
  /// The index of `reader` in `sender`'s `others()`.
  std::size_t place(int sender, int reader) const { return reader - sender - 1 + (reader < sender ? size_ : 0); }

  /// How this rank has accessed a peer's segment so far, for counting the algorithms' traffic.
  struct Contact {
    bool watched = false;  ///< polled one of the peer's flags
    bool read = false;     ///< read the peer's data
  };
  Contact contact(int peer) const { return peers_[peer].contact; }

  /// A peer's segment, to poll one of its signals.
  const TeamSegment& watch(int peer) {
    peers_[peer].contact.watched = true;
    return *peers_[peer].segment;
  }

  /// A peer's segment, to read data that is known to be published.
  const TeamSegment& inspect(int peer) {
    peers_[peer].contact.read = true;
    return *peers_[peer].segment;
  }

  // Conditions that an algorithm can wait for, by `co_await` or `wait`. Once `ready` is true, `result` may be called.

  struct RoomWanted {
    Channel& channel;
    std::uint32_t step;
    std::size_t bytes;
    bool gives_away;
    [[gnu::always_inline]] bool ready() const { return channel.try_reserve(*this); }
    std::byte* result() const { return channel.pending_.payload; }
  };

  struct HeaderWanted {
    const Header& header;
    SequenceNumber sequence;
    std::uint64_t call;
    SequenceNumber& known;
    std::size_t fetch_bytes;
    std::uint32_t short_fingerprint;
    bool ready() const {
      if (fetch_bytes > line_bytes && fetch_bytes <= 8 * line_bytes) {
        for (std::size_t at = line_bytes; at < fetch_bytes; at += line_bytes) __builtin_prefetch(shifted(&header, at));
      }
      return sequence.step == 0 ? header.sequence.has_fingerprint(sequence.call, short_fingerprint)
                                : header.sequence.is(sequence);
    }
    const Header& result() const {
      // The sender has finished all earlier calls. Recording that usually saves a read of its progress counter.
      if (known.call < call) known = {call, 0};
      return header;
    }
  };

  /// Space for this step's payload, of at most `TeamSegment::step_bytes`.
  RoomWanted room(std::uint32_t step, std::size_t bytes) { return {*this, step, bytes, false}; }

  /// `room` for a payload that this rank will not read again, which may therefore travel in a ping-pong buffer.
  RoomWanted room_to_give(std::uint32_t step, std::size_t bytes) { return {*this, step, bytes, true}; }

  /// Takes over the ping-pong buffer that holds the header's payload, if one does. This rank must finish reading the
  /// payload before its next call of `room`.
  void take_ping_pong(const Header& header) {
    for (std::byte* ping_pong : ping_pongs_) {
      if (header.payload() == ping_pong) held_[held_count_++] = ping_pong;
    }
  }
  std::size_t ping_pongs_held() const { return held_count_; }

  /// The header that `peer` posts in this step, valid until `consumed(step)`. If the caller expects a payload of a few
  /// cache lines, those are prefetched while the flag is polled.
  [[gnu::always_inline]] HeaderWanted header(int peer, std::uint32_t step, std::size_t expected_bytes = 0) {
    peers_[peer].contact = {.watched = true, .read = true};
    return {step == 0 ? first_slot(*peers_[peer].segment).header : peers_[peer].segment->header({call_, step}),
            sequence(step),
            call_,
            peers_[peer].known,
            sizeof(Header) + expected_bytes,
            short_fingerprint_};
  }

  /// Prefetches the cache line of the next call's flag for writing, so that setting the flag need not evict it from the
  /// peers' caches. That pays only if the payload fits on the line; otherwise a polling reader would take the line back
  /// while the rest is being written.
  void claim_next_flag(std::size_t payload_bytes) const {
    if (sizeof(Header) + payload_bytes <= line_bytes) prefetch_for_writing(shifted(own_->first, next_first_offset_));
  }

  template <class Wanted>
  [[gnu::always_inline]] decltype(auto) wait(Wanted wanted) {
    waiter_.until([&]() __attribute__((always_inline)) { return wanted.ready(); });
    return wanted.result();
  }

  /// Posts the payload written to the last `room`.
  void publish(FragmentDescriptor descriptor, Ranks readers) {
    *pending_.use = {{call_, pending_.step}, readers};
    pending_.header->post(sequence(pending_.step == 0 ? short_fingerprint_ : pending_.step), descriptor,
                          pending_.payload);
    if (pending_.staged_bytes > 0) commit_allocation(*pending_.use);
    held_count_ -= pending_.in_ping_pong;
  }

  /// `room` and `publish` in one, for a call's first header if its payload stays within `TeamSegment::inline_bytes`.
  template <class Fill>
  [[gnu::always_inline]] void post_first(FragmentDescriptor descriptor, Ranks readers, Fill fill) {
    const std::uint64_t call = call_;
    Use& use = first_uses_[TeamSegment::first_index(call)];
    auto& slot = first_slot(*own_);
    if (!has_ended(use)) [[unlikely]]
      await_end(use);
    fill(slot.data);
    slot.header.post(sequence(short_fingerprint_), descriptor, slot.data);
    use = {{call, 0}, readers};
  }

  /// This rank needs no header of this step or earlier ones any more.
  void consumed(std::uint32_t step) { own_->progress.store({call_, step + 1}); }

  /// This rank needs no more headers of this call. Senders with more steps to post wait for that.
  void consumed_all() { own_->progress.store({call_, UINT32_MAX}); }

  bool have_consumed(Ranks ranks, std::uint32_t step) { return has_ended({{call_, step}, ranks}); }

  /// Records that all ranks have consumed the steps before `step`, which saves reading their progress counters.
  void record_all_reached(std::uint32_t step) {
    for (Peer& peer : peers_) peer.known = std::max(peer.known, SequenceNumber{call_, step});
  }

  /// Votes no in every vote of this call, for peers whose counts have led them to an algorithm that holds one.
  void abstain() { own_->buffer_descriptor.answer.give(call_, Question::none, false); }

  void finish_call() {
    own_->progress.store({++call_, 0});
    short_fingerprint_ = 0;
    first_offset_ = std::exchange(next_first_offset_, offset_of_first(call_ + 1));
    // A rank that never has to wait must still drive the MPI's progress.
    if (call_ % 256 == 0) waiter_.poll_mpi();
  }

 private:
  struct Peer {
    const TeamSegment* segment;
    SequenceNumber known;  ///< a lower bound on the peer's progress
    Contact contact;
  };

  /// The step that last used a slot or a part of the staging buffer, and the ranks that may still be reading it.
  struct Use {
    SequenceNumber sequence;
    Ranks readers;
  };

  struct Allocation {
    std::uint64_t start;  ///< counts bytes without wrapping
    Use use;
  };

  /// The header between `room` and `publish`.
  struct PendingPost {
    Header* header;
    Use* use;
    std::byte* payload;
    std::size_t staged_bytes;
    std::uint32_t step;
    bool in_ping_pong;
  };

  [[gnu::always_inline]] bool has_ended(const Use& use) {
    for (const int reader : use.readers) {
      Peer& peer = peers_[reader];
      if (use.sequence < peer.known) [[likely]]
        continue;
      peer.known = watch(reader).progress.load();
      if (!(use.sequence < peer.known)) return false;
    }
    return true;
  }

  template <std::size_t capacity>
  [[gnu::always_inline]] bool try_slot(Slot<capacity>& slot, Use& use, const RoomWanted& room) {
    if (!has_ended(use)) return false;
    pending_ = {&slot.header, &use, slot.data, 0, room.step, false};
    if (room.bytes <= capacity) return true;
    pending_.in_ping_pong = room.gives_away && held_count_ > 0 && room.bytes <= sizeof(TeamSegment::ping_pong);
    if (pending_.in_ping_pong) pending_.payload = held_[held_count_ - 1];
    return pending_.in_ping_pong || try_allocate(room.bytes);
  }

  [[gnu::always_inline]] bool try_reserve(const RoomWanted& room) {
    if (room.step == 0) {
      const std::size_t index = TeamSegment::first_index(call_);
      return try_slot(own_->first[index], first_uses_[index], room);
    }
    const std::size_t index = TeamSegment::later_index({call_, room.step});
    return try_slot(own_->later[index], later_uses_[index], room);
  }

  using FirstSlot = Slot<TeamSegment::inline_bytes>;

  static std::size_t offset_of_first(std::uint64_t call) { return TeamSegment::first_index(call) * sizeof(FirstSlot); }
  FirstSlot& first_slot(const TeamSegment& segment) const {
    return *reinterpret_cast<FirstSlot*>(shifted(segment.first, first_offset_));
  }

  std::uint64_t key_of(int peer) const {
    return peers_[peer].segment->keys[call_ % TeamSegment::remembered_calls].load(std::memory_order_relaxed);
  }

  void await_end(const Use& use);
  /// Frees the allocations in the staging buffer that overlap this range. False if one is still being read.
  bool try_clear(std::uint64_t start, std::size_t bytes);
  bool try_allocate(std::size_t bytes);
  void commit_allocation(const Use& use);

  int rank_;
  int size_;
  std::uint64_t call_ = 0;
  std::uint64_t key_ = 0;
  std::uint32_t short_fingerprint_ = 0;
  // The offsets of this call's and the next call's first slot in any segment, cached for the sake of short calls.
  std::size_t first_offset_ = 0;
  std::size_t next_first_offset_ = 0;
  TeamSegment* own_ = nullptr;
  std::vector<Peer> peers_;
  std::vector<int> others_;
  Waiter waiter_;
  bool lines_migrate_;
  bool reports_mismatches_;
  std::array<std::byte*, 2> ping_pongs_{};  ///< null if the team has none
  std::array<std::byte*, 2> held_{};        ///< the ping-pong buffers that this rank owns, most recently read last
  std::size_t held_count_ = 0;
  PendingPost pending_{};
  std::array<Use, TeamSegment::first_slots> first_uses_{};
  std::array<Use, TeamSegment::later_slots> later_uses_{};

  // The staging buffer is a circular queue of allocations. The next starts at `staging_head_`.
  std::array<Allocation, 128> allocations_{};
  std::uint64_t oldest_allocation_ = 0;
  std::uint64_t next_allocation_ = 0;
  std::uint64_t staging_head_ = 0;
};

}  // namespace tutti
