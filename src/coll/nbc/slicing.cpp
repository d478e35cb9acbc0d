// A long allreduce on a nonblocking engine, whose ranks share the reducing. See ResultSlice.

#include "base/assert.hpp"
#include "coll/nbc/engine.hpp"

namespace tutti {

std::size_t NbcEngine::slice_length(const NbcTask& task) const {
  TUTTI_ASSERT(task.reduction.element_bytes <= line_bytes);
  return round_up(divide_up(task.send_blocks.front().bytes, peers_.size()), cutting_unit(task.reduction));
}

/// Of the oldest call, whose headers have all come and agree in their length.
ResultSlice& NbcEngine::slice_of(int owner, std::size_t slice_bytes) const {
  const Peer& peer = peers_[owner];
  const CallHeader& header = peer.header(finished_ + 1);
  const std::uint64_t offset = header.send_copy_offset() + round_up(header.head.bytes, line_bytes);
  return *reinterpret_cast<ResultSlice*>(shared_heaps_.object_at<std::byte>(peer.node_rank, offset, slice_bytes));
}

bool NbcEngine::reduce_in_slices(NbcTask& task, std::size_t slice_bytes, bool may_wait) {
  const Buffer& result = task.receive_blocks.front().data;
  const std::size_t length = slice_length(task);
  // A rank that comes back for the remaining slices has found them all claimed before.
  for (int distance = 0; distance < size() && taken_slices_ == 0; ++distance) {
    const int owner = (rank_ + distance) % size();
    ResultSlice& slice = slice_of(owner, slice_bytes);
    if (slice.length != length) return task.status = Result::truncated, true;
    if (!slice.claim()) continue;
    reduce_span(task, Span::piece(owner, length, result.bytes), slice.data());
    slice.publish();
    ++slices_reduced_;
  }
  for (; taken_slices_ < size(); ++taken_slices_) {
    const int owner = (rank_ + taken_slices_) % size();
    const Span span = Span::piece(owner, length, result.bytes);
    if (ResultSlice& slice = slice_of(owner, slice_bytes); slice.is_reduced()) {
      result.write(span.position, slice.data(), span.bytes);
    } else if (may_wait) {
      return false;
    } else {
      reduce_into_result(task, span);
    }
  }
  return true;
}

}  // namespace tutti
