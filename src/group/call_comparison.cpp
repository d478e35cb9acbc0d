#include "group/call_comparison.hpp"

#include "base/assert.hpp"
#include "base/text.hpp"
#include "coll/hier/blocks.hpp"
#include "coll/hier/direct.hpp"

namespace tutti {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

/// What a rank tells all others about the first block that does not fit it.
enum Misfit : std::uint8_t { is_found, sender, sent_bytes, room_bytes, misfit_words };

}  // namespace

const Call& CallComparison::matched(Collective collective, const Call& call) {
  if (digests_agree(collective, call)) return call;
  compare_calls();
  const std::vector<std::uint64_t> lengths = exchange_lengths(collective, call);
  require_fit(collective, call, lengths);
  cut_call_ = call;
  if (call.receive.list == nullptr) {
    cut_call_.receive.first.bytes = lengths[call.root];
    return cut_call_;
  }
  places_.assign(call.receive.list, call.receive.list + size_);
  for (int peer = 0; peer < size_; ++peer) places_[peer].bytes = lengths[peer];
  cut_call_.receive.list = places_.data();
  return cut_call_;
}

/// A block's sender adds its digest and its receiver subtracts it, so only the calls' own digests remain in the sum.
bool CallComparison::digests_agree(Collective collective, const Call& call) {
  const std::uint64_t own = digest_of_block(size_, size_, watchdog_.packed_call());
  words_ = {own};
  for (int peer = 0; !has_equal_blocks(collective) && peer < size_; ++peer) {
    const Exchange blocks = blocks_with(peer, rank_, collective, call);
    words_[0] += digest_of_block(rank_, peer, blocks.out.bytes) - digest_of_block(peer, rank_, blocks.in.bytes);
  }
  add_up_words();
  return words_[0] == own * size_;
}

void CallComparison::compare_calls() {
  words_.assign(size_, 0);
  words_[rank_] = watchdog_.packed_call();
  add_up_words();
  for (int rank = 0; rank < size_; ++rank) watchdog_.compare_call(rank, words_[rank]);
}

std::vector<std::uint64_t> CallComparison::exchange_lengths(Collective collective, const Call& call) {
  words_.assign(std::size_t{2} * size_, 0);
  for (int peer = 0; peer < size_; ++peer) words_[peer] = blocks_with(peer, rank_, collective, call).out.bytes;
  const auto one_each = [&](int first) { return Blocks{{shifted(&words_[first], 0), word_bytes}, word_bytes}; };
  team_.run({Collective::alltoall, word_bytes, {.send = one_each(0), .receive = one_each(size_)}});
  return {words_.begin() + size_, words_.end()};
}

void CallComparison::require_fit(Collective collective, const Call& call, const std::vector<std::uint64_t>& lengths) {
  words_.assign(std::size_t{misfit_words} * size_, 0);
  const auto misfit_of = [&](int rank) { return &words_[std::size_t{misfit_words} * rank]; };
  for (int peer = 0; peer < size_ && misfit_of(rank_)[is_found] == 0; ++peer) {
    const std::uint64_t room = blocks_with(peer, rank_, collective, call).in.bytes;
    if (lengths[peer] == room || (lengths[peer] < room && !is_reduction(collective))) continue;
    std::ranges::copy(std::array<std::uint64_t, misfit_words>{1, narrow<std::uint64_t>(peer), lengths[peer], room},
                      misfit_of(rank_));
  }
  add_up_words();
  for (int rank = 0; rank < size_; ++rank) {
    const std::uint64_t* misfit = misfit_of(rank);
    if (misfit[is_found] == 0) continue;
    throw Error(name_ranks({narrow<int>(misfit[sender])}) + " sends " + format_bytes(misfit[sent_bytes]) + " in " +
                std::string(name_of(collective)) + " where " + name_ranks({rank}) + " expects " +
                format_bytes(misfit[room_bytes]));
  }
}

void CallComparison::add_up_words() {
  const Buffer all{shifted(words_.data(), 0), words_.size() * word_bytes};
  const Reduction sum = Reduction::of_words(Operator::sum);
  team_.run({Collective::allreduce, all.bytes, {.send = {all}, .receive = {all}, .reduction = sum, .in_place = true}});
}

}  // namespace tutti
