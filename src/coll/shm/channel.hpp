#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/waiter.hpp"
#include "coll/shm/staging_pool.hpp"
#include "kernels/copy.hpp"

namespace tutti {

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
  Channel(int rank, StagingPool& staging_pool, std::span<const ArenaIndex> segments, std::uint64_t first_call,
          Options options);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { end(); }

  /// Lets other teams have the staging area once it has been read. Only `renew` may follow.
  void end();

  /// Starts over on other segments of the same ranks. `first_call` must also exceed `call()`.
  void renew(std::span<const ArenaIndex> segments, std::uint64_t first_call);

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

  /// The rank numbers that a Mismatch reports, by rank in the team. Empty to report the team's own numbers.
  std::vector<int> rank_names;

  /// Extends the fingerprint of a call that runs in one step. The call's first header carries `value`, and
  /// this rank sees only first headers with the same.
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

  /// The header that `peer` is known to have posted in this step.
  const Header& posted_header(int peer, std::uint32_t step) {
    peers_[peer].contact.read = true;
    return header_in(peers_[peer].slots, step);
  }

  /// The payload of one of `sender`'s headers.
  [[gnu::always_inline]] const std::byte* payload(const Header& header, int sender) const {
    const std::uint32_t place = header.sequence.spare;
    return place == 0 ? header.inline_payload() : distant_payload(place, sender);
  }

  /// This rank's scratch space, until the call ends.
  StagingArea& scratch() { return staging().area; }

  /// `scratch`, which peers may read through `scratch_of` once they have seen a later flag of this rank's.
  StagingArea& offer_scratch() {
    own_->scratch_row = staging().row;
    return scratch();
  }
  const StagingArea& scratch_of(int peer) { return area_of(peer, inspect(peer).scratch_row); }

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

  /// Space for this step's payload, of at most `StagingArea::step_bytes`.
  RoomWanted room(std::uint32_t step, std::size_t bytes) { return {*this, step, bytes, false}; }

  /// `room` for a payload that this rank will not read again, which may therefore travel in a ping-pong buffer.
  RoomWanted room_to_give(std::uint32_t step, std::size_t bytes) { return {*this, step, bytes, true}; }

  /// Takes over the ping-pong buffer that holds the header's payload, if one does. This rank must finish reading the
  /// payload before its next call of `room`.
  void take_ping_pong(const Header& header) {
    const std::uint32_t place = header.sequence.spare;
    if (uses_ping_pongs_ && place != 0 && place < first_staged_place) held_[held_count_++] = place;
  }
  std::size_t ping_pongs_held() const { return held_count_; }

  /// The header that `peer` posts in this step, valid until `consumed(step)`. If the caller expects a payload of a few
  /// cache lines, those are prefetched while the flag is polled.
  [[gnu::always_inline]] HeaderWanted header(int peer, std::uint32_t step, std::size_t expected_bytes = 0) {
    peers_[peer].contact = {.watched = true, .read = true};
    return {header_in(peers_[peer].slots, step), sequence(step),    call_, peers_[peer].known,
            sizeof(Header) + expected_bytes,     short_fingerprint_};
  }

  /// Prefetches the cache line of the next call's flag for writing, so that setting the flag need not evict it from the
  /// peers' caches. That pays only if the payload fits on the line; otherwise a polling reader would take the line back
  /// while the rest is being written.
  void claim_next_flag(std::size_t payload_bytes) const {
    if (sizeof(Header) + payload_bytes <= line_bytes) prefetch_for_writing(own_slots_ + next_first_offset_);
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
                          pending_.place);
    if (pending_.staged_bytes > 0) commit_allocation(*pending_.use);
    held_count_ -= pending_.in_ping_pong;
  }

  /// `room` and `publish` in one, for a call's first header.
  template <class Fill>
  [[gnu::always_inline]] void post_first(FragmentDescriptor descriptor, Ranks readers, std::size_t bytes, Fill fill) {
    if (bytes > inline_bytes_) [[unlikely]] {
      fill(await_first_room(bytes));
      return publish(descriptor, readers);
    }
    const std::uint64_t call = call_;
    Use& use = first_uses_[call % TeamSegment::first_slots];
    Header& header = header_in(own_slots_, 0);
    if (!has_ended(use)) [[unlikely]]
      await_end(use);
    fill(header.inline_payload());
    header.post(sequence(short_fingerprint_), descriptor, 0);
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
    if (is_staging_) [[unlikely]]
      pause_staging();
    short_fingerprint_ = 0;
    first_offset_ = std::exchange(next_first_offset_, offset_of_first(call_ + 1));
    // A rank that never has to wait must still drive the MPI's progress.
    if (call_ % 256 == 0) waiter_.poll_mpi();
  }

 private:
  struct Peer {
    const TeamSegment* segment;
    std::byte* slots;
    SequenceNumber known;  ///< a lower bound on the peer's progress
    Contact contact;
    int node_rank;
  };

  /// A payload's place is 0 for its slot, 1 plus the rank of a ping-pong buffer's first owner, or else its line in the
  /// staging buffer plus this many times the row after its own.
  static constexpr std::uint32_t first_staged_place = 1 << 15;
  static_assert(StagingArea::staging_bytes <= first_staged_place * line_bytes);

  /// The header between `room` and `publish`.
  struct PendingPost {
    Header* header;
    Use* use;
    std::byte* payload;
    std::uint32_t place;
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

  [[gnu::always_inline]] bool try_reserve(const RoomWanted& room) {
    Use& use = room.step == 0 ? first_uses_[call_ % TeamSegment::first_slots] : later_uses_[later_index(room.step)];
    if (!has_ended(use)) return false;
    Header& header = header_in(own_slots_, room.step);
    pending_ = {&header, &use, header.inline_payload(), 0, 0, room.step, false};
    if (room.bytes <= (room.step == 0 ? inline_bytes_ : line_bytes - sizeof(Header))) return true;
    pending_.in_ping_pong = room.gives_away && held_count_ > 0 && room.bytes <= sizeof(PingPongBuffer);
    if (!pending_.in_ping_pong) return try_allocate(room.bytes);
    pending_.place = held_[held_count_ - 1];
    pending_.payload = ping_pongs_[pending_.place - 1];
    return true;
  }

  std::size_t offset_of_first(std::uint64_t call) const { return call % TeamSegment::first_slots * first_slot_bytes_; }
  /// Successive calls start 16 slots apart, so that a call seldom needs a slot that the call before has just used.
  std::size_t later_index(std::uint32_t step) const { return (call_ * 16 + step) & later_mask_; }
  [[gnu::always_inline]] Header& header_in(std::byte* slots, std::uint32_t step) const {
    return *reinterpret_cast<Header*>(
        slots +
        (step == 0 ? first_offset_ : TeamSegment::first_slots * first_slot_bytes_ + later_index(step) * line_bytes));
  }

  const StagingArea& area_of(int peer, std::size_t row) const {
    return arena_.staging_area(arena_.index_of(row, peers_[peer].node_rank));
  }
  const std::byte* distant_payload(std::uint32_t place, int sender) const;

  StagingQueue& staging() { return is_staging_ ? *staging_ : resume_staging(); }
  StagingQueue& resume_staging();
  void pause_staging();

  std::uint64_t key_of(int peer) const {
    return peers_[peer].segment->keys[call_ % TeamSegment::remembered_calls].load(std::memory_order_relaxed);
  }

  void watch_for_mismatches();
  void await_end(const Use& use);
  std::byte* await_first_room(std::size_t bytes);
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
  std::size_t first_slot_bytes_;
  std::size_t inline_bytes_;
  std::size_t later_mask_;
  bool is_staging_ = false;  ///< this call has the staging area
  TeamSegment* own_ = nullptr;
  std::byte* own_slots_ = nullptr;
  std::vector<Peer> peers_;
  std::vector<int> others_;
  Waiter waiter_;
  bool lines_migrate_;
  bool uses_ping_pongs_;
  std::array<std::byte*, 2> ping_pongs_{};  ///< null unless the team has two ranks
  std::array<std::uint32_t, 2> held_{};     ///< the places of those that this rank owns, most recently read last
  std::size_t held_count_ = 0;
  PendingPost pending_{};
  StagingPool& staging_pool_;
  const Arena& arena_;
  StagingQueue* staging_ = nullptr;  ///< that it has used last
  TeamSegments segments_;
  std::array<Use, TeamSegment::first_slots> first_uses_{};
  std::vector<Use> later_uses_;
};

}  // namespace tutti
