#include "group/fusion.hpp"

namespace tutti {
namespace {

/// The number of blocks in a call's input and output: 1, or one per rank.
struct BlockCounts {
  std::size_t input;
  std::size_t output;
};

void run_one(Group& group, Collective collective, BlockCounts counts, const Operation& operation, Timeout timeout) {
  const std::size_t bytes = operation.input.bytes / counts.input;
  const auto blocks = [&](const Buffer& buffer, bool has_block_per_rank) {
    return Blocks{{buffer.data, bytes}, has_block_per_rank ? static_cast<std::ptrdiff_t>(bytes) : 0};
  };
  Call call{blocks(operation.input, collective == Collective::reduce_scatter_block),
            blocks(operation.output, collective == Collective::allgather), operation.reduction};
  call.in_place = call.send.first.data == call.receive[group.rank()].data;
  group.run({collective, bytes, call}, timeout);
}

/// Runs the operations as one collective, each of whose blocks is the concatenation of the operations' blocks.
void run_as_one(Group& group, Collective collective, BlockCounts counts, std::span<const Operation> operations,
                std::size_t block_bytes, Timeout timeout) {
  auto scratch = std::make_unique_for_overwrite<std::byte[]>((counts.input + counts.output) * block_bytes);
  const Operation fused{{scratch.get(), counts.input * block_bytes},
                        {scratch.get() + counts.input * block_bytes, counts.output * block_bytes},
                        operations.front().reduction};
  const auto for_each_block = [&](Buffer Operation::*side, std::size_t blocks, auto visit) {
    std::byte* place = (fused.*side).data;
    for (std::size_t block = 0; block < blocks; ++block) {
      for (const Operation& operation : operations) {
        const std::size_t bytes = (operation.*side).bytes / blocks;
        if (bytes > 0) visit((operation.*side).data + block * bytes, std::exchange(place, place + bytes), bytes);
      }
    }
  };
  for_each_block(&Operation::input, counts.input,
                 [](std::byte* own, std::byte* place, std::size_t bytes) { copy_bytes(place, own, bytes); });
  try {
    run_one(group, collective, counts, fused, timeout);
  } catch (...) {
    if (group.may_use_buffers_of_failed_call()) std::ignore = scratch.release();
    throw;
  }
  for_each_block(&Operation::output, counts.output,
                 [](std::byte* own, std::byte* place, std::size_t bytes) { copy_bytes(own, place, bytes); });
}

}  // namespace

void run_fused(Group& group, Collective collective, std::span<const Operation> operations, Timeout timeout) {
  const std::size_t ranks = group.size();
  const BlockCounts counts{collective == Collective::reduce_scatter_block ? ranks : 1,
                           collective == Collective::allgather ? ranks : 1};
  // Up to this block size, packing and unpacking an operation costs less than a collective of its own.
  const std::size_t short_bytes = (group.nodes() > 1 ? 256 * kib : 8 * kib) / (counts.input * counts.output);
  while (!operations.empty()) {
    const Reduction& first = operations.front().reduction;
    std::size_t count = 0;
    std::size_t block_bytes = 0;
    for (; count < operations.size() && block_bytes < 16 * short_bytes; ++count) {
      const std::size_t bytes = operations[count].input.bytes / counts.input;
      const Reduction& reduction = operations[count].reduction;
      if (bytes > short_bytes || reduction.kernel != first.kernel || reduction.kind != first.kind) break;
      block_bytes += bytes;
    }
    count > 1 ? run_as_one(group, collective, counts, operations.first(count), block_bytes, timeout)
              : run_one(group, collective, counts, operations.front(), timeout);
    operations = operations.subspan(std::max<std::size_t>(count, 1));
  }
}

}  // namespace tutti
