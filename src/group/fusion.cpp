#include "group/fusion.hpp"

namespace tutti {
namespace {

/// How many blocks a call's buffers have.
struct Breadth {
  std::size_t input;
  std::size_t output;
};

void run_one(Group& group, Collective collective, Breadth breadth, const Operation& operation, Patience patience) {
  const std::size_t bytes = operation.input.bytes / breadth.input;
  const auto blocks = [&](const Buffer& buffer, bool is_row) {
    return Blocks{{buffer.data, bytes}, is_row ? static_cast<std::ptrdiff_t>(bytes) : 0};
  };
  Call call{blocks(operation.input, collective == Collective::reduce_scatter_block),
            blocks(operation.output, collective == Collective::allgather), operation.reduction};
  call.in_place = call.send.first.data == call.receive[group.rank()].data;
  group.run({collective, bytes, call}, patience);
}

/// Each block of the one call holds the operations' blocks, one after the other.
void run_as_one(Group& group, Collective collective, Breadth breadth, std::span<const Operation> operations,
                std::size_t block_bytes, Patience patience) {
  auto room = std::make_unique_for_overwrite<std::byte[]>((breadth.input + breadth.output) * block_bytes);
  const Operation fused{{room.get(), breadth.input * block_bytes},
                        {room.get() + breadth.input * block_bytes, breadth.output * block_bytes},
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
  for_each_block(&Operation::input, breadth.input,
                 [](std::byte* own, std::byte* place, std::size_t bytes) { copy_bytes(place, own, bytes); });
  try {
    run_one(group, collective, breadth, fused, patience);
  } catch (...) {
    if (group.may_use_buffers_of_failed_call()) std::ignore = room.release();
    throw;
  }
  for_each_block(&Operation::output, breadth.output,
                 [](std::byte* own, std::byte* place, std::size_t bytes) { copy_bytes(own, place, bytes); });
}

}  // namespace

void run_fused(Group& group, Collective collective, std::span<const Operation> operations, Patience patience) {
  const std::size_t ranks = group.size();
  const Breadth breadth{collective == Collective::reduce_scatter_block ? ranks : 1,
                        collective == Collective::allgather ? ranks : 1};
  // Up to here two more copies cost less than a call of its own.
  const std::size_t short_bytes = (group.nodes() > 1 ? 256 * kib : 8 * kib) / (breadth.input * breadth.output);
  while (!operations.empty()) {
    std::size_t count = 0;
    std::size_t block_bytes = 0;
    for (; count < operations.size() && block_bytes < 16 * short_bytes; ++count) {
      const std::size_t bytes = operations[count].input.bytes / breadth.input;
      if (bytes > short_bytes || operations[count].reduction.kernel != operations.front().reduction.kernel) break;
      block_bytes += bytes;
    }
    count > 1 ? run_as_one(group, collective, breadth, operations.first(count), block_bytes, patience)
              : run_one(group, collective, breadth, operations.front(), patience);
    operations = operations.subspan(std::max<std::size_t>(count, 1));
  }
}

}  // namespace tutti
