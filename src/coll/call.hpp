#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>

#include "base/collective.hpp"
#include "base/error.hpp"
#include "kernels/buffer.hpp"
#include "kernels/reduction.hpp"

namespace tutti {

/// The buffer that belongs to each rank in a call.
struct Blocks {
  Buffer first;
  std::ptrdiff_t stride = 0;     ///< from one rank's to the next one's; 0 if there is just one buffer
  const Buffer* list = nullptr;  ///< if set, a buffer per rank in place of `first` and `stride`

  /// For blocks that are known to have no list.
  Buffer evenly(int rank) const { return {shifted(first.data, rank * stride), first.bytes, first.layout}; }
  Buffer operator[](int rank) const { return list != nullptr ? list[rank] : evenly(rank); }

  std::size_t total_bytes(int ranks) const {
    if (list == nullptr) return stride == 0 ? first.bytes : first.bytes * ranks;
    return std::transform_reduce(list, list + ranks, std::size_t{0}, std::plus{}, std::mem_fn(&Buffer::bytes));
  }
  std::size_t longest_bytes(int ranks) const {
    return list == nullptr ? first.bytes : std::ranges::max(std::span(list, ranks), {}, &Buffer::bytes).bytes;
  }
};

/// One rank's arguments of a collective. Rank r is sent `send[r]`, and what comes from it goes to `receive[r]`; a
/// reduction has one result, in `receive.first`. In a call that is in place, the missing side names the same memory as
/// the other.
struct Call {
  Blocks send;
  Blocks receive;
  Reduction reduction;
  int root = 0;
  bool in_place = false;
  std::uint8_t op = 0;  ///< the Operator's number, or `operator_count` for a user operator; only ever compared

  /// With equal blocks it is the same on all ranks, root or not.
  std::size_t longest_block_bytes(int ranks) const {
    return std::max(send.longest_bytes(ranks), receive.longest_bytes(ranks));
  }

  /// Null unless the buffers are copies of GPU memory that are filled and emptied while the call runs.
  StagingPipeline* staging_pipeline() const {
    DeviceMemory* device = send.first.device != nullptr ? send.first.device : receive.first.device;
    return device != nullptr ? device->pipeline() : nullptr;
  }
};

/// Sets `status` if a block of `sent` bytes is too long for `room` bytes, or too short in a bcast.
constexpr void check_length(Result& status, Collective collective, std::size_t sent, std::size_t room) {
  if (sent > room) status = Result::truncated;
  if (sent < room && collective == Collective::bcast) status = Result::underfilled;
}

}  // namespace tutti
