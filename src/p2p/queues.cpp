#include "p2p/queues.hpp"

namespace tutti::p2p {
namespace {

/// On a node where not every pair can have a ring, those of a program's set-up should not take them all.
constexpr int messages_before_ring = 32;
/// So that a few receivers that do not read leave cells for the others.
constexpr int most_cells_per_receiver = Mailboxes::cells_per_rank / 4;
/// Looking whether a cell is back is a cache miss, so a sender touches this many before it does.
constexpr std::size_t cells_before_collecting = 8;

/// A cell's flag is 0 while it is free. In an inbox it holds one more than the number of the cell below it.
constexpr std::uint32_t flag_above(std::uint32_t cell) { return cell + 1; }

}  // namespace

Queues::Queues(Mailboxes mailboxes, int rank, const Copier& copier)
    : own_(mailboxes[rank]),
      links_(mailboxes.ranks()),
      mailboxes_(mailboxes),
      rank_(rank),
      copiers_(mailboxes.ranks(), copier) {
  for (int peer = 0; peer < size(); ++peer) links_[peer].mailbox = &mailboxes[peer];
  free_.reserve(Mailboxes::cells_per_rank);
  sent_.reserve(Mailboxes::cells_per_rank);
  // Nothing may throw while cells are on their way from the inbox to this list. Its pages are touched as needed.
  taken_.reserve(static_cast<std::size_t>(size()) * most_cells_per_receiver);
}

void Queues::wake(Mailbox& mailbox) {
  const std::uint32_t sleepers = mailbox.is_asleep.exchange(0);
  if ((sleepers & Mailbox::on_futex) != 0) progress::Kernel::wake(mailbox.is_asleep);
  // Only a thread of its own process can write to the descriptor.
  if ((sleepers & Mailbox::on_descriptor) != 0) mailbox.doorbell.ring();
}

std::size_t Queues::prepare(int receiver) {
  Link& link = links_[receiver];
  const int due = mailboxes_.rings_per_rank() == size() - 1 ? 0 : messages_before_ring;
  if (link.messages < due) {
    ++link.messages;
  } else if (link.messages == due && has_cell_for(receiver)) {
    ++link.messages;
    Control control{.value = link.mailbox->rings_taken.fetch_add(1, std::memory_order_relaxed)};
    if (control.value < static_cast<std::uint64_t>(mailboxes_.rings_per_rank())) {
      write_cell(receiver, Record::Kind::ring, {}, {reinterpret_cast<std::byte*>(&control)}, {0, sizeof control});
      link.out = RingWriter(mailboxes_.ring(receiver, static_cast<int>(control.value)));
    }
  }
  return link.out ? most_ring_length() : Mailboxes::cell_length;
}

bool Queues::write(int receiver, Record::Kind kind, const Envelope& envelope, const Buffer& data, Span span) {
  if (has_ring_to(receiver)) return write_to_ring(receiver, kind, envelope, data, span);
  if (!has_cell_for(receiver)) return false;
  write_cell(receiver, kind, envelope, data, span);
  return true;
}

void Queues::copy_long_payload(int receiver, std::byte* to, Buffer data, Span span) {
  Copier& copier = copiers_[receiver];
  const bool has_choice = data.is_run() && span.bytes >= Copier::least_bytes;
  has_choice ? copier.copy(to, data.data + span.position, span.bytes) : data.read(span.position, to, span.bytes);
  // A writer claims the lines of two more records.
  latest_writer_ = has_choice && copier.may_stream_within(3 * span.bytes) ? nullptr : &links_[receiver].out;
}

void Queues::collect_cells() {
  std::erase_if(sent_, [&](SentCell sent) {
    if (mailboxes_.cell(sent.number).flag.load(std::memory_order_acquire) != 0) return false;
    --links_[sent.receiver].cells;
    free_.push_back(sent.number);
    return true;
  });
}

bool Queues::has_cell_for(int receiver) {
  const int& held = links_[receiver].cells;
  if (held == most_cells_per_receiver || (free_.empty() && sent_.size() % cells_before_collecting == 0))
    collect_cells();
  if (free_.empty() && sent_.size() < Mailboxes::cells_per_rank)
    free_.push_back(Mailboxes::cell_number(rank_, static_cast<int>(sent_.size())));
  return held < most_cells_per_receiver && !free_.empty();
}

void Queues::write_cell(int receiver, Record::Kind kind, const Envelope& envelope, const Buffer& data, Span span) {
  Link& link = links_[receiver];
  const std::uint32_t number = free_.back();
  Record& record = mailboxes_.cell(number);
  data.read(span.position, record.payload(span.bytes), span.bytes);
  write_header(record, kind, envelope, span.bytes);
  free_.pop_back();
  sent_.push_back({number, receiver});
  ++link.cells;
  std::uint32_t top = 0;
  do {
    record.flag.store(flag_above(top), std::memory_order_relaxed);
  } while (
      !link.mailbox->inbox.compare_exchange_weak(top, number, std::memory_order_release, std::memory_order_relaxed));
  wake_if_asleep(*link.mailbox);
}

Record* Queues::peek_cell(int& sender) {
  while (has_cells()) {
    if (taken_.empty()) {
      for (std::uint32_t cell = own_.inbox.exchange(0, std::memory_order_acquire); cell != 0;
           cell = mailboxes_.cell(cell).flag.load(std::memory_order_relaxed) - flag_above(0))
        taken_.push_back(cell);
    }
    Record& record = mailboxes_.cell(taken_.back());
    sender = Mailboxes::owner_of(taken_.back());
    if (record.kind != Record::Kind::ring) return &record;
    Control control;
    std::memcpy(&control, record.payload(sizeof control), sizeof control);
    links_[sender].in =
        &(readers_[reader_count_++] = {mailboxes_.ring(rank_, static_cast<int>(control.value)), sender});
    pop_cell();
  }
  return nullptr;
}

void Queues::pop_cell() {
  mailboxes_.cell(taken_.back()).flag.store(0, std::memory_order_release);
  taken_.pop_back();
}

void Queues::publish() { std::ranges::for_each(readers(), &RingReader::publish); }

bool Queues::has_unread(int receiver) {
  const Link& link = links_[receiver];
  if (link.cells > 0) collect_cells();
  return link.cells > 0 || (link.out && link.out.has_unread());
}

}  // namespace tutti::p2p
