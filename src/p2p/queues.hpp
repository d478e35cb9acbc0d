#pragma once

#include <cstring>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/copier.hpp"
#include "p2p/mailboxes.hpp"

namespace tutti::p2p {

/// One rank's ends of the queues to and from the other ranks of its node.
///
/// A pair starts with the receiver's **inbox**, a lock-free stack of **cells** that belong to their senders. A sender
/// fills a cell and then pushes it in one atomic step, so one that is stopped holds up nobody. A busy pair moves to a
/// ring of its own. A poll looks at the inbox and at the rings in use, and so does not grow with the node.
class Queues {
 public:
  /// Each receiver gets a copy of `copier`, since some are nearer than others.
  Queues(Mailboxes mailboxes, int rank, const Copier& copier);

  int rank() const { return rank_; }
  int size() const { return mailboxes_.ranks(); }
  Mailbox& mailbox(int rank) const { return *links_[rank].mailbox; }
  Mailbox& own_mailbox() const { return own_; }

  /// Counts a message, and takes a ring if that is due. Returns the longest payload of a record to this rank.
  std::size_t prepare(int receiver);
  bool has_ring_to(int receiver) const { return static_cast<bool>(links_[receiver].out); }
  std::size_t most_ring_length() const { return Ring::most_length(mailboxes_.ring_capacity()); }

  /// Sends `span` of `data` as one record. False if there is no room.
  bool write(int receiver, Record::Kind kind, const Envelope& envelope, const Buffer& data, Span span);
  /// The same for a rank to which this one has a ring.
  [[gnu::always_inline]] bool write_to_ring(int receiver, Record::Kind kind, Envelope envelope, const Buffer& data,
                                            Span span) {
    Link& link = links_[receiver];
    Record* record = link.out.reserve(span.bytes);
    if (record == nullptr) [[unlikely]]
      return false;
    if (span.bytes > Ring::most_polled_length) {
      copy_long_payload(receiver, record->payload(span.bytes), data, span);
    } else {
      data.read(span.position, record->payload(span.bytes), span.bytes);
    }
    write_header(*record, kind, envelope, span.bytes);
    link.out.commit(*record, span.bytes);
    wake_if_asleep(*link.mailbox);
    return true;
  }

  /// Uses an idle moment to prepare the ring that was last written to. False if there was nothing to do.
  [[gnu::always_inline]] bool claim_ahead() {
    if (latest_writer_ != nullptr && !latest_writer_->claim_ahead()) latest_writer_ = nullptr;
    return latest_writer_ != nullptr;
  }

  /// A sleeper that this misses, for want of a fence, has only just begun its first and shortest sleep.
  [[gnu::always_inline]] static void wake_if_asleep(Mailbox& mailbox) {
    if (mailbox.is_asleep.load(std::memory_order_relaxed) != 0) [[unlikely]]
      wake(mailbox);
  }

  /// The rings towards this rank.
  std::span<RingReader> readers() { return {readers_.data(), reader_count_}; }
  /// Null if that rank has none.
  RingReader* reader_from(int sender) const { return links_[sender].in; }

  bool has_cells() const { return own_.inbox.load(std::memory_order_relaxed) != 0 || !taken_.empty(); }
  /// The oldest record in the inbox, or null. It stays until `pop_cell`.
  Record* peek_cell(int& sender);
  void pop_cell();

  /// Tells all senders exactly how far their rings have been read.
  void publish();
  /// It may be true for a while after the receiver has caught up.
  bool has_unread(int receiver);
  /// Whether all this rank's cells are in inboxes, and some in that of `receiver`.
  bool lacks_cells_held_by(int receiver) const {
    return sent_.size() == Mailboxes::cells_per_rank && links_[receiver].cells > 0;
  }

 private:
  struct Link {
    RingWriter out;
    Mailbox* mailbox = nullptr;
    RingReader* in = nullptr;
    int cells = 0;     ///< that it has not been seen to give back
    int messages = 0;  ///< until a ring is asked for
  };
  struct SentCell {
    std::uint32_t number;
    int receiver;
  };

  [[gnu::always_inline]] static void write_header(Record& record, Record::Kind kind, Envelope envelope,
                                                  std::size_t length) {
    record.kind = kind;
    record.length = static_cast<std::uint16_t>(length);
    record.envelope = envelope;
  }
  /// It takes the buffer by value, so that its caller's can stay in registers.
  void copy_long_payload(int receiver, std::byte* to, Buffer data, Span span);
  static void wake(Mailbox& mailbox);
  void collect_cells();
  bool has_cell_for(int receiver);
  void write_cell(int receiver, Record::Kind kind, const Envelope& envelope, const Buffer& data, Span span);

  Mailbox& own_;
  std::vector<Link> links_;
  RingWriter* latest_writer_ = nullptr;
  std::size_t reader_count_ = 0;
  std::vector<std::uint32_t> taken_;  ///< the cells that have left the inbox and are unread, the oldest last
  std::array<RingReader, Mailboxes::most_rings> readers_;
  Mailboxes mailboxes_;
  int rank_;
  std::vector<std::uint32_t> free_;
  std::vector<SentCell> sent_;
  std::vector<Copier> copiers_;  ///< by receiver
};

}  // namespace tutti::p2p
