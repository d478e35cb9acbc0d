#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "coll/fingerprint.hpp"
#include "coll/nbc/result_slice.hpp"

namespace tutti {

/// One rank's part in a collective that runs over a nonblocking engine. It keeps its own copy of each layout, since the
/// program may free a datatype while the call is pending.
class NbcTask {
 public:
  struct ReceiveBlock {
    Buffer data;
    int source = 0;
    std::size_t sent_bytes = 0;  ///< filled in by the nonblocking engine
  };

  /// Resets the task to one of the 17 collectives. A reduction must have a kernel.
  void describe(Collective which, const Call& call, int rank, int ranks);

  Collective collective = Collective::alltoall;
  Fingerprint fingerprint;
  std::vector<Buffer> send_blocks;  ///< none, one for all readers, or one for each rank
  std::vector<ReceiveBlock> receive_blocks;
  Reduction reduction;  ///< with a kernel, all receive blocks are reduced into the first one's buffer
  Buffer own_operand;   ///< if set, it is reduced where it lies, in place of this rank's send block to itself
  Buffer own_from;      ///< a block that stays on this rank
  Buffer own_to;

  /// True if a peer may deliver its own block, or the result that all ranks share, into this rank's buffer. No two
  /// receive blocks then have the same source.
  bool takes_put_targets = false;

  bool done = true;
  Result status = Result::ok;
  /// Set if a source has made another call. The status is then not ok.
  std::optional<Mismatch::Side> other_call;

 private:
  void clear();
  [[gnu::always_inline]] Buffer keep(const Buffer& data) {
    return {data.data, data.bytes, data.is_run() ? nullptr : keep(data.layout)};
  }
  const Layout* keep(const Layout* layout);

  std::deque<Layout> layouts_;
  const Layout* last_kept_ = nullptr;  ///< the original of the last entry of `layouts_`
};

/// Whether a nonblocking engine suits a collective in which each rank has blocks of this size. Every input is copied
/// whole, and except in an allreduce a rank with a result reads all inputs of that result.
bool suits_nbc_engine(Collective collective, std::size_t block_bytes, int ranks);

/// The most that a rank copies as it starts a nonblocking call with blocks of this size.
constexpr std::size_t copy_bytes_of(Collective collective, std::size_t block_bytes, int ranks) {
  return block_bytes * (has_block_per_reader(collective) ? ranks : 1) +
         ResultSlice::bytes_for(collective, block_bytes, ranks);
}

}  // namespace tutti
