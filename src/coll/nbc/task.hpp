#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "coll/fingerprint.hpp"

namespace tutti {

/// One rank's part in a collective that runs over a board. It keeps its own copy of each layout, since the program may
/// free a datatype while the call is pending.
class Errand {
 public:
  static constexpr int everyone = -1;

  /// A block to post. `key` tells apart several for one reader.
  struct Gift {
    Buffer data;
    int reader = everyone;
    int key = 0;
  };

  struct Wish {
    Buffer data;
    int source = 0;
    int key = 0;
    std::size_t sent_bytes = 0;  ///< filled in by the board
  };

  /// Starts over with nothing to give or get.
  void clear();

  /// Starts over as one of the 17 collectives. A reduction must have a kernel.
  void describe(Collective which, const Call& call, int rank, int ranks);

  /// A gift for everyone must be the only one.
  void give(const Buffer& data, int reader = everyone, int key = 0) { gifts.push_back({keep(data), reader, key}); }
  void wish(const Buffer& data, int source, int key = 0) { wishes.push_back({keep(data), source, key}); }

  Collective collective = Collective::alltoall;
  Fingerprint fingerprint;
  std::vector<Gift> gifts;
  std::vector<Wish> wishes;
  Reduction reduction;  ///< with a kernel, all wishes are folded into the first one's buffer
  Buffer own_operand;   ///< if set, it is folded where it lies, in place of this rank's gift to itself
  Buffer own_from;      ///< a block that stays on this rank
  Buffer own_to;

  /// Whether a peer can deliver what it has for this rank: its own block, or the result that they share. No two wishes
  /// then have one source.
  bool takes_slips = false;

  bool done = true;
  Status status = Status::ok;
  /// Set if a source has made another call. The status is then not ok.
  std::optional<Mismatch::Side> other_call;

 private:
  [[gnu::always_inline]] Buffer keep(const Buffer& data) {
    return {data.data, data.bytes, data.is_run() ? nullptr : keep(data.layout)};
  }
  const Layout* keep(const Layout* layout);

  std::deque<Layout> layouts_;
  const Layout* last_kept_ = nullptr;  ///< the original of the last of them
};

/// Whether a board suits a collective in which each rank has blocks of this size. Every input is copied whole, and a
/// rank with a result reads all that go into it.
bool suits_board(Collective collective, std::size_t block_bytes, int ranks);

/// The most that a rank copies as it starts such a call.
constexpr std::size_t copy_bytes_of(Collective collective, std::size_t block_bytes, int ranks) {
  return block_bytes * (deals_blocks(collective) ? ranks : 1);
}

}  // namespace tutti
