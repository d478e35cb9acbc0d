#pragma once

#include "coll/call.hpp"

namespace tutti {

/// `Reduction::apply` for operands that lie in memory rather than in a cache. With few inputs, too few cache lines
/// would be in flight, so this reduces several ranges side by side and prefetches their lines.
inline void reduce_far(const Reduction& reduction, std::byte* out, const void* const* inputs, std::size_t input_count,
                       std::size_t bytes) {
  constexpr std::size_t lanes = 4;
  constexpr std::size_t most_inputs = 4;
  constexpr std::size_t stride = 4 * line_bytes;
  constexpr std::size_t lead = 2 * stride;
  if (input_count > most_inputs || reduction.kernel == nullptr || stride % reduction.element_bytes != 0) {
    return reduction.apply(out, inputs, input_count, bytes);
  }

  const void* operands[most_inputs];
  const auto reduce = [&](std::size_t position, std::size_t elements) {
    for (std::size_t i = 0; i < input_count; ++i) operands[i] = shifted(inputs[i], position);
    reduction.kernel(out + position, operands, input_count, elements);
  };
  const std::size_t lane_bytes = round_down(bytes / lanes, stride);
  const std::size_t stride_elements = stride / reduction.element_bytes;
  for (std::size_t at = 0; at < lane_bytes; at += stride) {
    for (std::size_t position = at; position < lanes * lane_bytes; position += lane_bytes) {
      for (std::size_t line = lead; line < lead + stride && at + line < lane_bytes; line += line_bytes) {
        for (std::size_t i = 0; i < input_count; ++i) __builtin_prefetch(shifted(inputs[i], position + line), 0, 2);
        prefetch_for_writing(out + position + line);
      }
      reduce(position, stride_elements);
    }
  }
  reduce(lanes * lane_bytes, (bytes - lanes * lane_bytes) / reduction.element_bytes);
}

}  // namespace tutti
