// The end of a call on a board.

#include <cstring>
#include <utility>

#include "coll/nbc/engine.hpp"

namespace tutti {
namespace {

/// A rank has time for others once it has found this often that a call cannot end, but not for many.
constexpr unsigned polls_before_helping = 256;
constexpr int most_helped = 2;
constexpr std::size_t fold_bytes = 32 * kib;

}  // namespace

const Posting* Board::find_posting(Peer& peer, std::uint64_t call) {
  while (peer.posting(call).call.load(std::memory_order_acquire) != call) {
    const std::uint64_t word = peer.anchor->table.load(std::memory_order_acquire);
    if (std::exchange(peer.table_word, word) == word) return nullptr;
    const std::size_t length = std::size_t{1} << word % line_bytes;
    peer.table = {commons_.object_at<Posting>(peer.node_rank, round_down(word, line_bytes), length), length};
  }
  return &peer.posting(call);
}

PostedBlock Board::find_block(const Peer& peer, const Posting& posting, int reader, int key) const {
  const std::byte* deposit = posting.data.data();
  if (!posting.holds_deposit()) {
    std::uint64_t offset = 0;
    std::memcpy(&offset, deposit, sizeof offset);
    deposit = commons_.object_at<std::byte>(peer.node_rank, offset, posting.head.bytes);
  }
  // The blocks of a short one are fetched along with its list rather than after it.
  if (posting.head.bytes <= 2 * kib) {
    for (std::size_t at = 0; at < posting.head.bytes; at += line_bytes) __builtin_prefetch(deposit + at);
  }
  if (posting.items == 0) return {deposit, posting.head.bytes, &posting};
  // Where all ranks get a block, the first try finds it.
  for (std::uint32_t tried = 0; tried < posting.items; ++tried) {
    Posting::Item item{};
    std::memcpy(&item, deposit + (reader + tried) % posting.items * sizeof item, sizeof item);
    if (item.reader == reader && item.key == key) return {deposit + item.start, item.bytes, &posting, item.start};
  }
  return {};
}

Slip* Board::find_slip(const Peer& peer, const Posting& posting, int source) const {
  const std::size_t count = posting.head.slip_count;
  return count > 0 ? commons_.object_at<Slip>(peer.node_rank, posting.head.slips, count) + source % count : nullptr;
}

/// Of this rank's oldest call.
Slip::State Board::withdraw_slip(int source) {
  const Peer& own = peers_[rank_];
  Slip* slip = find_slip(own, own.posting(finished_ + 1), source);
  return slip != nullptr ? slip->withdraw() : Slip::State::withdrawn;
}

void Board::help(const Errand& errand) {
  const Peer& own = peers_[rank_];
  const std::uint64_t call = finished_ + 1;
  const int ranks = static_cast<int>(peers_.size());
  for (int distance = 1, helped = 0; distance < ranks && helped < most_helped; ++distance) {
    const int reader = (rank_ + distance) % ranks;
    Peer& peer = peers_[reader];
    const Posting* posting = find_posting(peer, call);
    const bool is_alike = posting != nullptr && posting->head.fingerprint == errand.fingerprint.value();
    Slip* slip = is_alike ? find_slip(peer, *posting, rank_) : nullptr;
    if (slip == nullptr) continue;
    const PostedBlock block = find_block(own, own.posting(call), reader, 0);
    const Buffer from =
        errand.reduction.kernel != nullptr ? errand.wishes.front().data : Buffer{shifted(block.data, 0), block.bytes};
    const bool is_filled = slip->fill(commons_, peer.node_rank, from);
    helped += is_filled;
    blocks_delivered_ += is_filled;
  }
}

/// Copies what has come of a block, and tells whether that was all.
bool Board::take(const Errand::Wish& wish, const PostedBlock& block) {
  const Slip::State slip = withdraw_slip(wish.source);
  if (slip != Slip::State::withdrawn) return slip == Slip::State::filled;
  const std::size_t wanted = std::min(block.bytes, wish.data.bytes);
  const std::size_t there = std::min(block.bytes_there(), wanted);
  wish.data.write(taken_bytes_, shifted(block.data, taken_bytes_), there - taken_bytes_);
  taken_bytes_ = there < wanted ? there : 0;
  return there == wanted;
}

/// The same for the operands of a reduction.
bool Board::fold(const Errand& errand) {
  const Slip::State slip = withdraw_slip(0);
  if (slip != Slip::State::withdrawn) return slip == Slip::State::filled;
  if (errand.status != Status::ok) return true;
  const Buffer& result = errand.wishes.front().data;
  const std::span operands(operands_.data(), errand.wishes.size());
  std::size_t there = result.bytes;
  for (const PostedBlock& operand : operands) there = std::min(there, operand.bytes_there());
  if (there < result.bytes) there = round_down(there, errand.reduction.element_bytes);

  for (std::size_t some = 0; taken_bytes_ < there; taken_bytes_ += some) {
    some = there - taken_bytes_;
    for (std::size_t i = 0; i < operands.size(); ++i) inputs_[i] = operands[i].data + taken_bytes_;
    if (operands.size() == 1) {
      result.write(taken_bytes_, static_cast<const std::byte*>(inputs_[0]), some);
    } else if (result.is_run()) {
      errand.reduction.apply(result.data + taken_bytes_, inputs_.data(), operands.size(), some);
    } else {
      scratch_.resize(round_down(fold_bytes, errand.reduction.element_bytes));
      some = std::min(some, scratch_.size());
      errand.reduction.apply(scratch_.data(), inputs_.data(), operands.size(), some);
      result.write(taken_bytes_, scratch_.data(), some);
    }
  }
  return there == result.bytes;
}

bool Board::finish_oldest(Errand& errand, bool may_help) {
  const std::uint64_t call = finished_ + 1;
  const bool folds = errand.reduction.kernel != nullptr;
  for (; granted_ < errand.wishes.size(); ++granted_) {
    Errand::Wish& wish = errand.wishes[granted_];
    PostedBlock block{errand.own_operand.data, errand.own_operand.bytes};
    if (wish.source != rank_ || block.data == nullptr) {
      Peer& peer = peers_[wish.source];
      const Posting* posting = find_posting(peer, call);
      if (posting == nullptr) return false;
      if (posting->head.fingerprint != errand.fingerprint.value()) [[unlikely]] {
        errand.other_call = {wish.source, Fingerprint::in(posting->head.fingerprint)};
        errand.status = Status::truncated;
        continue;
      }
      block = find_block(peer, *posting, rank_, wish.key);
    }
    wish.sent_bytes = block.bytes;
    if (folds) {
      operands_[granted_] = block;
      if (block.bytes != wish.data.bytes) errand.status = Status::truncated;
    } else if (take(wish, block)) {
      check_length(errand.status, errand.collective, block.bytes, wish.data.bytes);
    } else {
      return false;
    }
  }
  const bool is_large = peers_[rank_].posting(call).head.bytes > much_bytes;
  const auto is_close = [&](const Peer& peer) {
    return peer.anchor->started.load(std::memory_order_acquire) + (is_large ? 1 : lead_calls) >= call;
  };
  if ((is_large || call % lead_calls == 0) && !std::ranges::all_of(peers_, is_close)) return false;
  if (folds && !errand.wishes.empty() && !fold(errand)) return false;

  if (may_help && idle_polls_ > polls_before_helping && errand.takes_slips && errand.status == Status::ok) help(errand);
  peers_[rank_].anchor->finished.store(finished_ = call, std::memory_order_release);
  granted_ = taken_bytes_ = idle_polls_ = 0;
  errand.done = true;
  return true;
}

bool Board::advance(const Errand& errand, bool may_help) {
  while (!errand.done && finish_oldest(*pending_.front(), may_help)) pending_.pop_front();
  idle_polls_ += !errand.done;
  return errand.done;
}

}  // namespace tutti
