#include "node/board/board.hpp"

#include <bit>
#include <cstring>
#include <memory>
#include <utility>

namespace tutti {
namespace {

/// A rank that needs nobody's data gets at most twice this many calls ahead, which bounds what it has posted.
constexpr std::uint64_t lead_calls = 8;
/// Less than this is not worth a look at the peers' progress.
constexpr std::size_t least_reclaimed_bytes = 32 * kib;
/// A rank has time for others once it has found this often that a call cannot end, but not for many.
constexpr unsigned polls_before_helping = 256;
constexpr int most_helped = 2;
constexpr std::size_t fold_bytes = 32 * kib;

constexpr auto acquire = std::memory_order_acquire;
constexpr auto release = std::memory_order_release;

}  // namespace

Board::Board(const Commons& commons, Anchors& anchors, int rank, std::span<const Member> members)
    : commons_(commons), anchors_(anchors), rank_(rank), inputs_(members.size()) {
  peers_.reserve(members.size());
  for (const Member& member : members) {
    auto* anchor = commons.object_at<Anchor>(member.node_rank, member.anchor);
    peers_.push_back({member.node_rank, anchor, anchor->first_table});
  }
}

Board::~Board() {
  for (const Peer& peer : peers_) peer.anchor->departures.fetch_add(1, release);
  for (const Deposit& deposit : deposits_) tables_.push_back(deposit.block);
  anchors_.retire(peers_[rank_].anchor, std::move(tables_), peers_.size());
}

/// The latest call that all ranks have finished, or an earlier one if that is at least `wanted`.
std::uint64_t Board::finished_by_all(std::uint64_t wanted) {
  std::uint64_t least = UINT64_MAX;
  for (Peer& peer : peers_) {
    if (peer.known_finished < wanted) peer.known_finished = peer.anchor->finished.load(acquire);
    least = std::min(least, peer.known_finished);
  }
  return least;
}

void Board::reclaim() {
  const std::uint64_t finished = finished_by_all(deposited_bytes_ >= least_reclaimed_bytes ? started_ : 0);
  for (; !deposits_.empty() && deposits_.front().call <= finished; deposits_.pop_front()) {
    commons_.release(deposits_.front().block);
    deposited_bytes_ -= deposits_.front().bytes;
  }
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
  for (const Posting& posting : old.table) {
    const std::uint64_t call = posting.call.load(acquire);
    own.posting(call).content = posting.content;
    own.posting(call).call.store(call, release);
  }
  own.table_word = commons_.offset_of(memory) + std::countr_zero(length);
  own.anchor->table.store(own.table_word, release);
}

/// A block that lasts until all ranks have finished the call that is about to start.
std::byte* Board::allocate(std::size_t bytes) {
  reclaim();
  deposited_bytes_ += bytes;
  return deposits_.emplace_back(Deposit{started_ + 1, commons_.demand(bytes), bytes}).block;
}

Posting::Content Board::deposit(const Errand& errand) {
  Posting::Content content{};
  if (errand.gifts.empty()) return content;
  const bool is_listed = errand.gifts.front().reader != Errand::everyone;
  content.items = is_listed ? errand.gifts.size() : 0;
  const auto start_after = [](std::size_t end) { return round_up(end, line_bytes); };
  content.bytes = content.items * sizeof(Posting::Item);
  for (const Errand::Gift& gift : errand.gifts) content.bytes = start_after(content.bytes) + gift.data.bytes;

  std::byte* memory = content.data.data();
  if (content.bytes > content.data.size()) {
    memory = allocate(content.bytes);
    content.offset = commons_.offset_of(memory);
  }
  std::size_t end = content.items * sizeof(Posting::Item);
  for (std::size_t i = 0; i < errand.gifts.size(); ++i) {
    const Errand::Gift& gift = errand.gifts[i];
    const Posting::Item item{gift.reader, gift.key, start_after(end), gift.data.bytes};
    if (is_listed) std::memcpy(memory + i * sizeof item, &item, sizeof item);
    gift.data.read(0, memory + item.start, item.bytes);
    end = item.start + item.bytes;
  }
  return content;
}

/// There is one for each source, or just one for a result that is the same on all ranks.
void Board::place_slips(const Errand& errand, Posting::Content& content) {
  const auto suits = [](const Errand::Wish& wish) {
    return wish.data.is_run() && wish.data.bytes >= Slip::least_bytes;
  };
  if (!errand.takes_slips || std::ranges::none_of(errand.wishes, suits)) return;
  content.slip_count = errand.reduction.kernel != nullptr ? 1 : peers_.size();
  auto* slips = reinterpret_cast<Slip*>(allocate(content.slip_count * sizeof(Slip)));
  std::uninitialized_default_construct_n(slips, content.slip_count);
  for (const Errand::Wish& wish : errand.wishes) {
    if (suits(wish)) std::construct_at(&slips[wish.source % content.slip_count], commons_, wish.data);
  }
  content.slips = commons_.offset_of(slips);
}

Slip* Board::find_slip(const Peer& peer, const Posting::Content& content, int source) const {
  if (content.slip_count == 0) return nullptr;
  return commons_.object_at<Slip>(peer.node_rank, content.slips, content.slip_count) + source % content.slip_count;
}

/// Of this rank's oldest call.
Slip::State Board::withdraw_slip(int source) {
  const Peer& own = peers_[rank_];
  Slip* slip = find_slip(own, own.posting(finished_ + 1).content, source);
  return slip != nullptr ? slip->withdraw() : Slip::State::withdrawn;
}

void Board::help(const Errand& errand) {
  const Peer& own = peers_[rank_];
  const std::uint64_t call = finished_ + 1;
  const int ranks = static_cast<int>(peers_.size());
  for (int distance = 1, helped = 0; distance < ranks && helped < most_helped; ++distance) {
    const int reader = (rank_ + distance) % ranks;
    Peer& peer = peers_[reader];
    const Posting::Content* content = find_posting(peer, call);
    Slip* slip = content != nullptr ? find_slip(peer, *content, rank_) : nullptr;
    if (slip == nullptr) continue;
    const std::span<const std::byte> block = find_block(own, own.posting(call).content, reader, 0);
    const Buffer from = errand.reduction.kernel != nullptr ? errand.wishes.front().data
                                                           : Buffer{shifted(block.data(), 0), block.size()};
    const bool is_filled = slip->fill(commons_, peer.node_rank, from);
    helped += is_filled;
    blocks_delivered_ += is_filled;
  }
}

void Board::start(Errand& errand) {
  const std::uint64_t call = started_ + 1;
  Peer& own = peers_[rank_];
  if (const std::size_t length = own.table.size(); call > length && finished_by_all(call - length) < call - length)
    grow_table();
  Posting& posting = own.posting(call);
  Posting::Content content = deposit(errand);
  // A peer may fill its slip at once, and hosts let a program give the same memory as its input.
  copy(errand.own_to, errand.own_from, 0, std::min(errand.own_from.bytes, errand.own_to.bytes));
  place_slips(errand, content);
  posting.content = content;
  pending_.push_back(&errand);
  posting.call.store(started_ = call, release);
  own.anchor->started.store(call, release);

  errand.done = false;
  errand.status = errand.own_from.bytes <= errand.own_to.bytes ? Status::ok : Status::truncated;
}

const Posting::Content* Board::find_posting(Peer& peer, std::uint64_t call) {
  while (peer.posting(call).call.load(acquire) != call) {
    const std::uint64_t word = peer.anchor->table.load(acquire);
    if (std::exchange(peer.table_word, word) == word) return nullptr;
    const std::size_t length = std::size_t{1} << word % line_bytes;
    peer.table = {commons_.object_at<Posting>(peer.node_rank, round_down(word, line_bytes), length), length};
  }
  return &peer.posting(call).content;
}

std::span<const std::byte> Board::find_block(const Peer& peer, const Posting::Content& content, int reader,
                                             int key) const {
  const std::byte* memory = content.bytes > content.data.size()
                                ? commons_.object_at<std::byte>(peer.node_rank, content.offset, content.bytes)
                                : content.data.data();
  if (content.items == 0) return {memory, content.bytes};
  // Where all ranks get a block, the first try finds it.
  for (std::size_t tried = 0; tried < content.items; ++tried) {
    Posting::Item item{};
    std::memcpy(&item, memory + (reader + tried) % content.items * sizeof item, sizeof item);
    if (item.reader == reader && item.key == key) return {memory + item.start, item.bytes};
  }
  return {};
}

void Board::fold(Errand& errand) {
  const Buffer& result = errand.wishes.front().data;
  const std::size_t count = errand.wishes.size();
  if (count == 1) return result.write(0, static_cast<const std::byte*>(inputs_[0]), result.bytes);
  const std::size_t piece = round_down(fold_bytes, errand.reduction.element_bytes);
  if (!result.is_run()) scratch_.resize(piece);
  for (std::size_t position = 0; position < result.bytes; position += piece) {
    const std::size_t some = std::min(piece, result.bytes - position);
    errand.reduction.apply(result.is_run() ? result.data + position : scratch_.data(), inputs_.data(), count, some);
    if (!result.is_run()) result.write(position, scratch_.data(), some);
    for (const void*& input : std::span(inputs_).first(count)) input = shifted(input, some);
  }
}

bool Board::finish_oldest(Errand& errand, bool may_help) {
  const std::uint64_t call = finished_ + 1;
  const bool folds = errand.reduction.kernel != nullptr;
  for (; granted_ < errand.wishes.size(); ++granted_) {
    Errand::Wish& wish = errand.wishes[granted_];
    Peer& peer = peers_[wish.source];
    const Posting::Content* content = find_posting(peer, call);
    if (content == nullptr) return false;
    const std::span<const std::byte> block = find_block(peer, *content, rank_, wish.key);
    wish.sent_bytes = block.size();
    if (folds) {
      inputs_[granted_] = block.data();
      if (block.size() != wish.data.bytes) errand.status = Status::truncated;
      continue;
    }
    const Slip::State slip = withdraw_slip(wish.source);
    if (slip == Slip::State::claimed) return false;
    if (slip != Slip::State::filled) wish.data.write(0, block.data(), std::min(block.size(), wish.data.bytes));
    check_length(errand.status, errand.collective, block.size(), wish.data.bytes);
  }
  const auto is_close = [&](const Peer& peer) { return peer.anchor->started.load(acquire) + lead_calls >= call; };
  if (call % lead_calls == 0 && !std::ranges::all_of(peers_, is_close)) return false;

  if (folds && !errand.wishes.empty()) {
    const Slip::State slip = withdraw_slip(0);
    if (slip == Slip::State::claimed) return false;
    if (slip != Slip::State::filled && errand.status == Status::ok) fold(errand);
  }
  if (may_help && idle_polls_ > polls_before_helping && errand.takes_slips && errand.status == Status::ok) help(errand);
  peers_[rank_].anchor->finished.store(finished_ = call, release);
  granted_ = 0;
  idle_polls_ = 0;
  errand.done = true;
  return true;
}

bool Board::advance(const Errand& errand, bool may_help) {
  while (!errand.done && finish_oldest(*pending_.front(), may_help)) pending_.pop_front();
  idle_polls_ += !errand.done;
  return errand.done;
}

}  // namespace tutti
