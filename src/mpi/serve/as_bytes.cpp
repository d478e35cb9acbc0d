#include "mpi/serve/as_bytes.hpp"

namespace tutti::mpi {
namespace {

/// Null if the side needs no packing. A result is packed too, since it may hold the input, or be filled only in part.
std::unique_ptr<std::byte[]> pack_side(DecodedCall& call, const DecodedCall::Side& side, const Blocks& blocks) {
  if (is_dense(side, blocks)) return describe_as_bytes(call, side, blocks.first), nullptr;
  const std::size_t bytes = blocks.first.bytes;
  auto packed = std::make_unique_for_overwrite<std::byte[]>(side.blocks * bytes);
  for (int block = 0; block < side.blocks; ++block) blocks.evenly(block).read(0, &packed[block * bytes], bytes);
  describe_as_bytes(call, side, {packed.get(), bytes});
  return packed;
}

}  // namespace

Result call_native_on_bytes(DecodedCall& call) {
  if (try_describe_as_bytes(call)) return call.call_native();
  const Blocks& results = call.data.receive;
  const std::unique_ptr<std::byte[]> input = pack_side(call, call.send, call.data.send);
  const std::unique_ptr<std::byte[]> output = pack_side(call, call.receive, results);
  const Result result = call.call_native();
  // The buffer of a broadcast's root may be read-only.
  if (!output || result != Result::ok ||
      (call.signature.collective == Collective::bcast && call.rank == call.data.root))
    return result;
  const std::size_t bytes = results.first.bytes;
  for (int block = 0; block < call.receive.blocks; ++block)
    results.evenly(block).write(0, &output[block * bytes], bytes);
  return result;
}

}  // namespace tutti::mpi
