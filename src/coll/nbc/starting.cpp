// The start of a call on a nonblocking engine.

#include <bit>
#include <cstring>
#include <memory>
#include <utility>

#include "coll/nbc/engine.hpp"

namespace tutti {
namespace {

/// Freeing less than this is not worth reading the peers' progress.
constexpr std::size_t kept_bytes = 32 * kib;

/// Where a block starts if the one before ends at `end`. Long blocks share no cache line, and any element is aligned.
std::size_t start_after(std::size_t end, const Buffer& send_block) {
  return round_up(end, send_block.bytes > 8 * line_bytes ? line_bytes : alignof(std::max_align_t));
}

}  // namespace

/// The latest call that all ranks have finished, or an earlier one if that is at least `wanted`.
std::uint64_t NbcEngine::finished_by_all(std::uint64_t wanted) {
  std::uint64_t least = UINT64_MAX;
  for (Peer& peer : peers_) {
    if (peer.known_finished < wanted) {
      peer.known_finished = peer.control_block->finished.load(std::memory_order_acquire);
      ++polled_flags_;
    }
    least = std::min(least, peer.known_finished);
  }
  return least;
}

/// Readers may go on using the old table, which no longer changes.
void NbcEngine::grow_table() {
  Peer& own = peers_[rank_];
  const Peer old = own;
  const std::size_t length = 2 * old.table.size();
  std::byte* memory = shared_heaps_.demand(length * sizeof(CallHeader));
  std::memset(memory, 0, length * sizeof(CallHeader));
  tables_.push_back(memory);
  own.table = {reinterpret_cast<CallHeader*>(memory), length};
  for (const CallHeader& header : old.table) own.header(header.call.load(std::memory_order_relaxed)).copy_from(header);
  own.table_word = shared_heaps_.offset_of(memory) + std::countr_zero(length);
  own.control_block->table.store(own.table_word, std::memory_order_release);
}

bool NbcEngine::admits(std::size_t copied_bytes) {
  // A table doubles, and the old ones stay.
  constexpr std::size_t table_bytes = 4 * sizeof(CallHeader);
  const std::size_t elsewhere_bytes = control_blocks_.copied_bytes.load(std::memory_order_relaxed) - counted_bytes_;
  const auto have_all_finished = [&](std::uint64_t call) { return finished_by_all(call) >= call; };
  const bool is_admitted = admission_.admits(
      copied_bytes + table_bytes,
      {started_, Admission::cap_bytes - std::min(elsewhere_bytes, Admission::cap_bytes), have_all_finished});
  count_copies();
  return is_admitted;
}

std::optional<NbcEngine::SendCopy> NbcEngine::take_finished_send_copy() {
  if (copy_bytes_ < kept_bytes || finished_by_all(send_copies_.front().call) < send_copies_.front().call) return {};
  const SendCopy oldest = send_copies_.front();
  send_copies_.pop_front();
  copy_bytes_ -= oldest.bytes;
  return oldest;
}

/// The little memory that a nonblocking engine keeps between calls is not counted, which spares small calls an atomic
/// addition.
void NbcEngine::count_copies() {
  const std::size_t bytes = reserved_bytes_ == 0 && holds_much() ? held_bytes() : 0;
  if (bytes != counted_bytes_) control_blocks_.copied_bytes += bytes - std::exchange(counted_bytes_, bytes);
}

void NbcEngine::free_copies() {
  while (const std::optional<SendCopy> old = take_finished_send_copy()) shared_heaps_.release(old->block);
  admission_.make_room(0, {started_, 0, [&](std::uint64_t call) { return finished_by_all(call) >= call; }});
  count_copies();
}

/// Memory that lasts until all ranks have finished the call that is about to start. Reuses a finished call's if that
/// fits.
std::byte* NbcEngine::allocate(std::size_t bytes) {
  SendCopy send_copy{};
  while (const std::optional<SendCopy> old = take_finished_send_copy()) {
    if (send_copy.block == nullptr && old->bytes >= bytes && old->bytes / 2 <= bytes) {
      send_copy = *old;
    } else {
      shared_heaps_.release(old->block);
    }
  }
  if (send_copy.block == nullptr) send_copy = {.block = shared_heaps_.demand(bytes), .bytes = bytes};
  send_copy.call = started_ + 1;
  copy_bytes_ += send_copy.bytes;
  count_copies();
  return send_copies_.emplace_back(send_copy).block;
}

/// Allocates the send copy, writes its directory, and returns its memory.
std::byte* NbcEngine::lay_out(const NbcTask& task, CallHeader& header) {
  const std::size_t items = task.send_blocks.size() > 1 ? task.send_blocks.size() : 0;
  CallHeader::Head head{.bytes = items * sizeof(CallHeader::Item), .fingerprint = task.fingerprint.value()};
  for (const Buffer& send_block : task.send_blocks) head.bytes = start_after(head.bytes, send_block) + send_block.bytes;
  place_put_targets(task, head);

  std::byte* send_copy = header.data.data();
  if (head.bytes > header.data.size()) {
    const std::size_t slice_bytes = ResultSlice::bytes_for(task.collective, head.bytes, size());
    const std::size_t slice_start = round_up(head.bytes, line_bytes);
    send_copy = allocate(slice_start + slice_bytes);
    if (slice_bytes > 0) new (send_copy + slice_start) ResultSlice(slice_length(task));
    const std::uint64_t offset = shared_heaps_.offset_of(send_copy);
    std::memcpy(header.data.data(), &offset, sizeof offset);
  }
  header.items = items;
  header.head = head;
  for (std::size_t i = 0, end = items * sizeof(CallHeader::Item); i < items; ++i) {
    const Buffer& send_block = task.send_blocks[i];
    const CallHeader::Item item{start_after(end, send_block), send_block.bytes};
    std::memcpy(send_copy + i * sizeof item, &item, sizeof item);
    end = item.start + item.bytes;
  }
  return send_copy;
}

void NbcEngine::fill(std::byte* send_copy, const NbcTask& task, CallHeader& header, bool announces_pieces) {
  std::size_t end = header.items * sizeof(CallHeader::Item);
  // Announcing a piece costs about as much as copying a few cache lines.
  const std::size_t step = announces_pieces ? round_up(header.head.bytes / 32, CallHeader::piece_bytes) : SIZE_MAX;
  for (const Buffer& data : task.send_blocks) {
    end = start_after(end, data);
    for (std::size_t position = 0, some = 0; position < data.bytes; position += some) {
      some = std::min(step, data.bytes - position);
      data.is_run() ? copier_.copy(send_copy + end, data.data + position, some)
                    : data.read(position, send_copy + end, some);
      end += some;
      if (announces_pieces) header.pieces.store(end / CallHeader::piece_bytes, std::memory_order_release);
    }
  }
  header.pieces.store(CallHeader::all_pieces, std::memory_order_release);
}

/// A call has a put target for each source, or just one for a reduction whose result is the same on all ranks.
void NbcEngine::place_put_targets(const NbcTask& task, CallHeader::Head& head) {
  const auto suits = [](const NbcTask::ReceiveBlock& receive_block) {
    return receive_block.data.is_run() && receive_block.data.bytes >= PutTarget::least_bytes;
  };
  if (!task.takes_put_targets || std::ranges::none_of(task.receive_blocks, suits)) return;
  head.put_target_count = task.reduction.kernel != nullptr ? 1 : peers_.size();
  auto* put_targets = reinterpret_cast<PutTarget*>(allocate(head.put_target_count * sizeof(PutTarget)));
  std::uninitialized_default_construct_n(put_targets, head.put_target_count);
  for (const NbcTask::ReceiveBlock& receive_block : task.receive_blocks) {
    if (suits(receive_block))
      std::construct_at(&put_targets[receive_block.source % head.put_target_count], shared_heaps_, receive_block.data);
  }
  head.put_targets = shared_heaps_.offset_of(put_targets);
}

void NbcEngine::start(NbcTask& task) {
  const std::uint64_t call = started_ + 1;
  Peer& own = peers_[rank_];
  if (const std::size_t length = own.table.size(); call > length && finished_by_all(call - length) < call - length)
    grow_table();
  // Any rank may come to reduce this one's input.
  if (has_tree() && task.send_blocks.empty() && task.own_operand.bytes > 0 && uses_tree(task))
    task.send_blocks.push_back(task.own_operand);
  CallHeader& header = own.header(call);
  std::byte* send_copy = lay_out(task, header);
  pending_.push_back(&task);

  // A call with put targets is announced only after its input is copied: a peer may fill a target at once, and MPIs let
  // a program pass the same memory as input.
  const bool is_early = header.head.put_target_count == 0 && header.head.bytes >= 2 * CallHeader::piece_bytes;
  if (is_early) {
    header.pieces.store(0, std::memory_order_relaxed);
    header.call.store(call, std::memory_order_release);
  }
  fill(send_copy, task, header, is_early);
  copy(task.own_to, task.own_from, 0, std::min(task.own_from.bytes, task.own_to.bytes));
  header.call.store(started_ = call, std::memory_order_release);
  if (has_tree()) {
    // Of two siblings that start at once, at least one must see the other.
    own.control_block->started.store(call);
    climb_tree(task);
  } else {
    own.control_block->started.store(call, std::memory_order_release);
  }

  task.done = false;
  task.other_call.reset();
  task.status = task.own_from.bytes <= task.own_to.bytes ? Result::ok : Result::truncated;
}

}  // namespace tutti
