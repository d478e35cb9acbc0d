#pragma once

#include <cstddef>
#include <cstdint>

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
};

/// An operator that only the face can apply.
class UserOperator {
 public:
  /// The contract of a ReduceKernel, except that the grouping may differ; the order of the inputs is kept.
  virtual void apply(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) = 0;

 protected:
  ~UserOperator() = default;
};

/// How packed elements are combined.
struct Reduction {
  ReduceKernel kernel = nullptr;
  UserOperator* user = nullptr;  ///< used if there is no kernel
  std::uint32_t element_bytes = 1;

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
  truncated,  ///< a peer sent more than fits, or the lengths or elements in a reduction differ
};

}  // namespace tutti
