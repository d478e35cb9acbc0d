// The end of a call on a nonblocking engine.

#include <cstring>
#include <utility>

#include "base/assert.hpp"
#include "coll/nbc/engine.hpp"

namespace tutti {
namespace {

/// A rank delivers blocks to other ranks once it has polled an unfinished call this often, and then to at most
/// `most_helped`.
constexpr unsigned polls_before_helping = 256;
constexpr int most_helped = 2;
constexpr std::size_t reduce_bytes = 32 * kib;

}  // namespace

const CallHeader* NbcEngine::find_header(Peer& peer, std::uint64_t call) {
  while (peer.header(call).call.load(std::memory_order_acquire) != call) {
    const std::uint64_t word = peer.control_block->table.load(std::memory_order_acquire);
    if (std::exchange(peer.table_word, word) == word) return nullptr;
    const std::size_t length = std::size_t{1} << word % line_bytes;
    peer.table = {shared_heaps_.object_at<CallHeader>(peer.node_rank, round_down(word, line_bytes), length), length};
  }
  return &peer.header(call);
}

PostedBlock NbcEngine::find_block(const Peer& peer, const CallHeader& header, int reader) const {
  const std::byte* send_copy = header.data.data();
  if (!header.holds_send_copy())
    send_copy = shared_heaps_.object_at<std::byte>(peer.node_rank, header.send_copy_offset(), header.head.bytes);
  // The blocks of a short send copy are prefetched along with its directory.
  if (header.head.bytes <= 2 * kib) {
    for (std::size_t at = 0; at < header.head.bytes; at += line_bytes) __builtin_prefetch(send_copy + at);
  }
  if (header.items == 0) return {send_copy, header.head.bytes, &header};
  if (std::cmp_greater_equal(reader, header.items)) return {};
  CallHeader::Item item{};
  std::memcpy(&item, send_copy + reader * sizeof item, sizeof item);
  return {send_copy + item.start, item.bytes, &header, item.start};
}

PutTarget* NbcEngine::find_put_target(const Peer& peer, const CallHeader& header, int source) const {
  const std::size_t count = header.head.put_target_count;
  return count > 0 ? shared_heaps_.object_at<PutTarget>(peer.node_rank, header.head.put_targets, count) + source % count
                   : nullptr;
}

/// For this rank's oldest call.
PutTarget::State NbcEngine::withdraw_put_target(int source) {
  const Peer& own = peers_[rank_];
  PutTarget* put_target = find_put_target(own, own.header(finished_ + 1), source);
  return put_target != nullptr ? put_target->withdraw() : PutTarget::State::withdrawn;
}

void NbcEngine::help(const NbcTask& task) {
  const Peer& own = peers_[rank_];
  const std::uint64_t call = finished_ + 1;
  const int ranks = narrow<int>(peers_.size());
  for (int distance = 1, helped = 0; distance < ranks && helped < most_helped; ++distance) {
    const int reader = (rank_ + distance) % ranks;
    Peer& peer = peers_[reader];
    const CallHeader* header = find_header(peer, call);
    const bool is_alike = header != nullptr && header->head.fingerprint == task.fingerprint.value();
    PutTarget* put_target = is_alike ? find_put_target(peer, *header, rank_) : nullptr;
    if (put_target == nullptr) continue;
    const PostedBlock block = find_block(own, own.header(call), reader);
    const Buffer from = task.reduction.kernel != nullptr ? task.receive_blocks.front().data
                                                         : Buffer{shifted(block.data, 0), block.bytes};
    const bool is_filled = put_target->fill(shared_heaps_, peer.node_rank, from);
    helped += is_filled;
    blocks_delivered_ += is_filled;
  }
}

/// Copies as much of a block as its sender has written. True if that was the whole block.
bool NbcEngine::take(const NbcTask::ReceiveBlock& receive_block, const PostedBlock& block) {
  const PutTarget::State put_target = withdraw_put_target(receive_block.source);
  if (put_target != PutTarget::State::withdrawn) return put_target == PutTarget::State::filled;
  const std::size_t wanted = std::min(block.bytes, receive_block.data.bytes);
  const std::size_t there = std::min(block.bytes_there(), wanted);
  receive_block.data.write(taken_bytes_, shifted(block.data, taken_bytes_), there - taken_bytes_);
  taken_bytes_ = there < wanted ? there : 0;
  return there == wanted;
}

void NbcEngine::reduce_span(const NbcTask& task, Span span, std::byte* to) {
  const std::size_t count = task.receive_blocks.size();
  for (std::size_t i = 0; i < count; ++i) inputs_[i] = shifted(operands_[i].data, span.position);
  task.reduction.apply(to, inputs_.data(), count, span.bytes);
}

void NbcEngine::reduce_into_result(const NbcTask& task, Span span) {
  const Buffer& result = task.receive_blocks.front().data;
  if (span.bytes == 0) return;
  if (task.receive_blocks.size() == 1)
    return result.write(span.position, operands_[0].data + span.position, span.bytes);
  if (result.is_run()) return reduce_span(task, span, result.data + span.position);
  scratch_.resize(round_down(reduce_bytes, task.reduction.element_bytes));
  for (std::size_t position = span.position; position < span.end(); position += scratch_.size()) {
    const Span piece{position, std::min(scratch_.size(), span.end() - position)};
    reduce_span(task, piece, scratch_.data());
    result.write(position, scratch_.data(), piece.bytes);
  }
}

/// Reduces as much of the operands as their senders have written. True if the result is complete.
bool NbcEngine::reduce(NbcTask& task, bool may_help) {
  const PutTarget::State put_target = withdraw_put_target(0);
  if (put_target != PutTarget::State::withdrawn) return put_target == PutTarget::State::filled;
  if (task.status != Result::ok) return true;
  const std::size_t bytes = task.receive_blocks.front().data.bytes;
  std::size_t there = bytes;
  for (const PostedBlock& operand : std::span(operands_.data(), task.receive_blocks.size()))
    there = std::min(there, operand.bytes_there());
  if (const std::size_t slice_bytes = ResultSlice::bytes_for(task.collective, bytes, size()); slice_bytes > 0)
    return there == bytes && reduce_in_slices(task, slice_bytes, may_help);

  if (there < bytes) there = round_down(there, task.reduction.element_bytes);
  reduce_into_result(task, {taken_bytes_, there - taken_bytes_});
  taken_bytes_ = there;
  return there == bytes;
}

/// Takes the blocks that have come. True if that was all of them.
bool NbcEngine::receive(NbcTask& task) {
  const std::uint64_t call = finished_ + 1;
  const bool reduces = task.reduction.kernel != nullptr;
  for (; received_blocks_ < task.receive_blocks.size(); ++received_blocks_) {
    NbcTask::ReceiveBlock& receive_block = task.receive_blocks[received_blocks_];
    PostedBlock block{task.own_operand.data, task.own_operand.bytes};
    if (receive_block.source != rank_ || block.data == nullptr) {
      Peer& peer = peers_[receive_block.source];
      const CallHeader* header = find_header(peer, call);
      ++polled_flags_;
      if (header == nullptr) return false;
      if (header->head.fingerprint != task.fingerprint.value()) [[unlikely]] {
        task.other_call = {receive_block.source, Fingerprint::in(header->head.fingerprint)};
        task.status = Result::truncated;
        continue;
      }
      block = find_block(peer, *header, rank_);
    }
    receive_block.sent_bytes = block.bytes;
    if (reduces) {
      operands_[received_blocks_] = block;
      if (block.bytes != receive_block.data.bytes) task.status = Result::truncated;
    } else if (take(receive_block, block)) {
      check_length(task.status, task.collective, block.bytes, receive_block.data.bytes);
    } else {
      return false;
    }
  }
  return true;
}

bool NbcEngine::have_all_started(std::uint64_t call) {
  if (has_tree()) return have_started(root_, size(), call);
  return std::ranges::all_of(
      peers_, [&](const Peer& peer) { return peer.control_block->started.load(std::memory_order_acquire) >= call; });
}

bool NbcEngine::finish_oldest(NbcTask& task, bool may_help) {
  const std::uint64_t call = finished_ + 1;
  const bool has_result = !task.receive_blocks.empty();
  const std::optional<bool> by_tree = has_tree() && has_result && uses_tree(task) ? finish_by_tree(task) : std::nullopt;
  if (!(by_tree ? *by_tree : receive(task))) return false;
  const bool is_large = peers_[rank_].header(call).head.bytes > much_bytes;
  if ((is_large || call % lead_calls == 0) && !have_all_started(call - (is_large ? 1 : lead_calls))) return false;
  if (!by_tree && task.reduction.kernel != nullptr && has_result && !reduce(task, may_help)) return false;

  if (may_help && idle_polls_ > polls_before_helping && task.takes_put_targets && task.status == Result::ok) help(task);
  peers_[rank_].control_block->finished.store(finished_ = call, std::memory_order_release);
  received_blocks_ = taken_bytes_ = idle_polls_ = 0;
  taken_slices_ = 0;
  task.done = true;
  return true;
}

bool NbcEngine::advance(const NbcTask& task, bool may_help) {
  while (!task.done && finish_oldest(*pending_.front(), may_help)) pending_.pop_front();
  idle_polls_ += !task.done;
  return task.done;
}

}  // namespace tutti
