#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>

#include "base/collective.hpp"
#include "kernels/buffer.hpp"
#include "kernels/reduce.hpp"

namespace tutti {

/// The buffer that belongs to each rank in a call.
struct Blocks {
  Buffer first;
  std::ptrdiff_t stride = 0;     ///< from one rank's to the next one's; 0 if there is just one buffer
  const Buffer* list = nullptr;  ///< if set, a buffer per rank in place of the above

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

/// An operator that only the face can apply.
class UserOperator {
 public:
  /// The contract of a ReduceKernel, except that the grouping may differ; the order of the inputs is kept.
  virtual void apply(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) = 0;

 protected:
  ~UserOperator() = default;
};

/// What an algorithm may do with the operands of a reduction.
enum class Order : std::uint8_t {
  one_pass,  ///< only fold them all at once, in rank order, as partial results would be rounded
  ranks,     ///< also fold neighbours first
  any,
};

/// How packed elements are combined.
struct Reduction {
  ReduceKernel kernel = nullptr;
  UserOperator* user = nullptr;  ///< used if there is no kernel
  std::uint32_t element_bytes = 1;
  Order order = Order::one_pass;

  /// `bytes` is at most one step's.
  [[gnu::always_inline]] void apply(void* out, const void* const* inputs, std::size_t input_count,
                                    std::size_t bytes) const {
    const std::size_t elements = static_cast<std::uint32_t>(bytes) / element_bytes;
    kernel != nullptr ? kernel(out, inputs, input_count, elements) : user->apply(out, inputs, input_count, elements);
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
};

enum class Status : std::uint8_t {
  ok,
  truncated,    ///< a peer sent more than fits, or the lengths or elements in a reduction differ
  underfilled,  ///< a broadcast brought less than this rank has room for
  declined,     ///< on all ranks: another algorithm has to run the call
};

/// Sets `status` if a block of `sent` bytes does not suit a rank with room for `room`.
constexpr void check_length(Status& status, Collective collective, std::size_t sent, std::size_t room) {
  if (sent > room) status = Status::truncated;
  if (sent < room && collective == Collective::bcast) status = Status::underfilled;
}

}  // namespace tutti
