// Makes the copies of each rank of an exchange in turn, each from a cold cache, for cachegrind to count their misses.
// usage: block_order alltoall|allgather row|morton|none RANKS BLOCK_BYTES

#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.hpp"
#include "kernels/copy.hpp"
#include "topology/morton.hpp"

int main(int argc, char** argv) {
  using namespace tutti;
  if (argc != 5) return 2;
  const bool deals = std::string_view(argv[1]) == "alltoall";
  const std::string_view order = argv[2];
  const int ranks = std::stoi(argv[3]);
  const std::size_t block_bytes = std::stoul(argv[4]);

  // Buffers are spaced as the shared heap spaces them.
  const std::size_t stride = round_up(ranks * block_bytes, line_bytes) + line_bytes;
  std::vector<std::byte> memory(2 * stride * ranks + line_bytes);
  std::byte* const sent = memory.data() + -reinterpret_cast<std::uintptr_t>(memory.data()) % line_bytes;
  std::byte* const received = sent + stride * ranks;
  std::vector<std::byte> other_work(2 * mib);

  for (int rank = 0; rank < ranks; ++rank) {
    std::vector<Cell> cells = morton_stretch(ranks, rank);
    for (int peer = 0; peer < ranks && order == "row"; ++peer) {
      cells[peer] = {static_cast<std::uint16_t>((rank + peer) % ranks), static_cast<std::uint16_t>(rank)};
    }
    for (std::size_t at = 0; at < other_work.size(); at += line_bytes) {
      static_cast<volatile std::byte&>(other_work[at]) = {};
    }
    for (const Cell cell : cells) {
      copy_bytes(received + cell.to * stride + cell.from * block_bytes,
                 sent + cell.from * stride + (deals ? cell.to * block_bytes : 0), order == "none" ? 0 : block_bytes);
    }
  }
  return 0;
}
