// The start of a call on a board.

#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include "coll/nbc/engine.hpp"

namespace tutti {
namespace {

/// Less than this is not worth a look at the peers' progress.
constexpr std::size_t kept_bytes = 32 * kib;

/// Where a block follows `end`. No two readers pull the same line of long ones, and any element is aligned.
std::size_t start_after(std::size_t end, const Errand::Gift& gift) {
  return round_up(end, gift.data.bytes > 8 * line_bytes ? line_bytes : alignof(std::max_align_t));
}

}  // namespace

/// The latest call that all ranks have finished, or an earlier one if that is at least `wanted`.
std::uint64_t Board::finished_by_all(std::uint64_t wanted) {
  std::uint64_t least = UINT64_MAX;
  for (Peer& peer : peers_) {
    if (peer.known_finished < wanted) peer.known_finished = peer.anchor->finished.load(std::memory_order_acquire);
    least = std::min(least, peer.known_finished);
  }
  return least;
}

/// Readers may go on using the old table, which no longer changes.
void Board::grow_table() {
  Peer& own = peers_[rank_];
  const Peer old = own;
  const std::size_t length = 2 * old.table.size();
  std::byte* memory = commons_.demand(length * sizeof(Posting));
  std::memset(memory, 0, length * sizeof(Posting));
  tables_.push_back(memory);
  own.table = {reinterpret_cast<Posting*>(memory), length};
  for (const Posting& posting : old.table)
    own.posting(posting.call.load(std::memory_order_relaxed)).take_after(posting);
  own.table_word = commons_.offset_of(memory) + std::countr_zero(length);
  own.anchor->table.store(own.table_word, std::memory_order_release);
}

bool Board::admits(std::size_t copied_bytes) {
  // A table doubles, and the old ones stay.
  constexpr std::size_t table_bytes = 4 * sizeof(Posting);
  const std::size_t elsewhere_bytes = anchors_.copied_bytes.load(std::memory_order_relaxed) - counted_bytes_;
  const auto have_all_finished = [&](std::uint64_t call) { return finished_by_all(call) >= call; };
  const bool is_admitted = admission_.admits(
      copied_bytes + table_bytes,
      {started_, Admission::cap_bytes - std::min(elsewhere_bytes, Admission::cap_bytes), have_all_finished});
  count_copies();
  return is_admitted;
}

std::optional<Board::Deposit> Board::take_finished_deposit() {
  if (deposited_bytes_ < kept_bytes || finished_by_all(deposits_.front().call) < deposits_.front().call) return {};
  const Deposit oldest = deposits_.front();
  deposits_.pop_front();
  deposited_bytes_ -= oldest.bytes;
  return oldest;
}

/// The little that a board keeps between calls is left out, which spares small calls an atomic addition.
void Board::count_copies() {
  const std::size_t bytes = reserved_bytes_ == 0 && holds_much() ? held_bytes() : 0;
  if (bytes != counted_bytes_) anchors_.copied_bytes += bytes - std::exchange(counted_bytes_, bytes);
}

void Board::free_copies() {
  while (const std::optional<Deposit> old = take_finished_deposit()) commons_.release(old->block);
  admission_.make_room(0, {started_, 0, [&](std::uint64_t call) { return finished_by_all(call) >= call; }});
  count_copies();
}

/// A block that lasts until all ranks have finished the call that is about to start. If it can, it is an earlier
/// call's.
std::byte* Board::allocate(std::size_t bytes) {
  Deposit deposit{};
  while (const std::optional<Deposit> old = take_finished_deposit()) {
    if (deposit.block == nullptr && old->bytes >= bytes && old->bytes / 2 <= bytes) {
      deposit = *old;
    } else {
      commons_.release(old->block);
    }
  }
  if (deposit.block == nullptr) deposit = {.block = commons_.demand(bytes), .bytes = bytes};
  deposit.call = started_ + 1;
  deposited_bytes_ += deposit.bytes;
  count_copies();
  return deposits_.emplace_back(deposit).block;
}

/// Returns the memory of the deposit, with its list of items.
std::byte* Board::lay_out(const Errand& errand, Posting& posting) {
  const bool is_listed = !errand.gifts.empty() && errand.gifts.front().reader != Errand::everyone;
  const std::size_t items = is_listed ? errand.gifts.size() : 0;
  Posting::Head head{.bytes = items * sizeof(Posting::Item), .fingerprint = errand.fingerprint.value()};
  for (const Errand::Gift& gift : errand.gifts) head.bytes = start_after(head.bytes, gift) + gift.data.bytes;
  place_slips(errand, head);

  std::byte* deposit = posting.data.data();
  if (head.bytes > posting.data.size()) {
    deposit = allocate(head.bytes);
    const std::uint64_t offset = commons_.offset_of(deposit);
    std::memcpy(posting.data.data(), &offset, sizeof offset);
  }
  posting.items = items;
  posting.head = head;
  for (std::size_t i = 0, end = items * sizeof(Posting::Item); i < items; ++i) {
    const Errand::Gift& gift = errand.gifts[i];
    const Posting::Item item{gift.reader, gift.key, start_after(end, gift), gift.data.bytes};
    std::memcpy(deposit + i * sizeof item, &item, sizeof item);
    end = item.start + item.bytes;
  }
  return deposit;
}

void Board::fill(std::byte* deposit, const Errand& errand, Posting& posting, bool shows_pieces) {
  std::size_t end = posting.items * sizeof(Posting::Item);
  // A flag costs about as much as a few lines.
  const std::size_t step = shows_pieces ? round_up(posting.head.bytes / 32, Posting::piece_bytes) : SIZE_MAX;
  for (const Errand::Gift& gift : errand.gifts) {
    const Buffer& data = gift.data;
    end = start_after(end, gift);
    for (std::size_t position = 0, some = 0; position < data.bytes; position += some) {
      some = std::min(step, data.bytes - position);
      data.is_run() ? copier_.copy(deposit + end, data.data + position, some)
                    : data.read(position, deposit + end, some);
      end += some;
      if (shows_pieces) posting.pieces.store(end / Posting::piece_bytes, std::memory_order_release);
    }
  }
  posting.pieces.store(Posting::all_pieces, std::memory_order_release);
}

/// There is one for each source, or just one for a result that is the same on all ranks.
void Board::place_slips(const Errand& errand, Posting::Head& head) {
  const auto suits = [](const Errand::Wish& wish) {
    return wish.data.is_run() && wish.data.bytes >= Slip::least_bytes;
  };
  if (!errand.takes_slips || std::ranges::none_of(errand.wishes, suits)) return;
  head.slip_count = errand.reduction.kernel != nullptr ? 1 : peers_.size();
  auto* slips = reinterpret_cast<Slip*>(allocate(head.slip_count * sizeof(Slip)));
  std::uninitialized_default_construct_n(slips, head.slip_count);
  for (const Errand::Wish& wish : errand.wishes) {
    if (suits(wish)) std::construct_at(&slips[wish.source % head.slip_count], commons_, wish.data);
  }
  head.slips = commons_.offset_of(slips);
}

void Board::start(Errand& errand) {
  const std::uint64_t call = started_ + 1;
  Peer& own = peers_[rank_];
  if (const std::size_t length = own.table.size(); call > length && finished_by_all(call - length) < call - length)
    grow_table();
  Posting& posting = own.posting(call);
  std::byte* deposit = lay_out(errand, posting);
  pending_.push_back(&errand);

  // A peer may fill its slip at once, and hosts let a program give the same memory as its input.
  const bool is_early = posting.head.slip_count == 0 && posting.head.bytes >= 2 * Posting::piece_bytes;
  if (is_early) {
    posting.pieces.store(0, std::memory_order_relaxed);
    posting.call.store(call, std::memory_order_release);
  }
  fill(deposit, errand, posting, is_early);
  copy(errand.own_to, errand.own_from, 0, std::min(errand.own_from.bytes, errand.own_to.bytes));
  posting.call.store(started_ = call, std::memory_order_release);
  own.anchor->started.store(call, std::memory_order_release);

  errand.done = false;
  errand.other_call.reset();
  errand.status = errand.own_from.bytes <= errand.own_to.bytes ? Status::ok : Status::truncated;
}

}  // namespace tutti
