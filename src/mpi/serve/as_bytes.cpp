#include "mpi/serve/as_bytes.hpp"

#include <cstring>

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

/// Each of the side's blocks behind a word, or the word alone.
class Frames {
 public:
  Frames(DecodedCall& call, const DecodedCall::Side& side, const Blocks& blocks, std::uint64_t word, bool has_data)
      : blocks_(blocks),
        word_(word),
        count_(is_passed(side) ? side.blocks : 0),
        data_bytes_(has_data ? blocks.first.bytes : 0),
        bytes_(count_ * frame_bytes()) {
    for (int block = 0; block < count_; ++block) {
      std::memcpy(at(block), &word, sizeof word);
      if (data_bytes_ > 0) blocks.evenly(block).read(0, at(block) + sizeof word, data_bytes_);
    }
    describe_as_bytes(call, side, {bytes_.data(), frame_bytes()});
  }

  void unpack() {
    for (int block = 0; block < count_; ++block) {
      if (std::memcmp(at(block), &word_, sizeof word_) != 0)
        throw Error("collectives do not match: the ranks have passed different counts; run with --check to see where");
      if (data_bytes_ > 0) blocks_.evenly(block).write(0, at(block) + sizeof word_, data_bytes_);
    }
  }

 private:
  std::size_t frame_bytes() const { return sizeof word_ + data_bytes_; }
  std::byte* at(int block) { return &bytes_[block * frame_bytes()]; }

  const Blocks& blocks_;
  std::uint64_t word_;
  int count_;
  std::size_t data_bytes_;
  std::vector<std::byte> bytes_;
};

/// The buffer of a broadcast's root may be read-only.
bool has_result(const DecodedCall& call) {
  return call.signature.collective != Collective::bcast || call.rank != call.data.root;
}

}  // namespace

Result call_native_numbered(DecodedCall& call, std::uint64_t number) {
  // For longer blocks a call of its own costs less than two copies.
  const bool has_data = call.block_bytes < 32 * kib;
  const std::uint64_t word = 2 * number + static_cast<std::uint64_t>(has_data);
  const Words words = call.words;
  const Frames input(call, call.send, call.data.send, word, has_data);
  Frames output(call, call.receive, call.data.receive, word, has_data);
  const Result result = call.call_native();
  call.words = words;
  if (result != Result::ok) return result;
  if (has_result(call)) output.unpack();
  return has_data ? result : call_native_on_bytes(call);
}

Result call_native_without_empty_elements(DecodedCall& call) {
  const Words words = call.words;
  // Each side's counts start elsewhere: where they are one array, MPICH refuses equal buffers, null ones too.
  const std::vector<Count> zeros(call.size + 1);
  for (const DecodedCall::Side* side : {&call.send, &call.receive}) {
    if (!has_empty_type(*side)) continue;
    const Count* counts = &zeros[side == &call.send ? 0 : 1];
    call.words[side->at->count] = side->at->is_list() ? reinterpret_cast<Word>(counts) : 0;
    call.words[side->at->type] = abi.byte_type.word;
  }
  const Result result = call.call_native();
  call.words = words;
  return result;
}

Result call_native_on_bytes(DecodedCall& call) {
  if (try_describe_as_bytes(call)) return call.call_native();
  const Blocks& results = call.data.receive;
  const std::unique_ptr<std::byte[]> input = pack_side(call, call.send, call.data.send);
  const std::unique_ptr<std::byte[]> output = pack_side(call, call.receive, results);
  const Result result = call.call_native();
  if (!output || result != Result::ok || !has_result(call)) return result;
  const std::size_t bytes = results.first.bytes;
  for (int block = 0; block < call.receive.blocks; ++block)
    results.evenly(block).write(0, &output[block * bytes], bytes);
  return result;
}

}  // namespace tutti::mpi
