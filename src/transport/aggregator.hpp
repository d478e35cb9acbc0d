#pragma once

#include <cstdint>
#include <span>

#include "base/collective.hpp"
#include "kernels/reduction.hpp"

namespace tutti {

/// How busy a call keeps a context, in small calls.
constexpr double load_of(std::size_t bytes) { return 1 + static_cast<double>(bytes) / 16384; }

/// Something in the network that reduces, as one communicator sees it. It has few **contexts**, each of which serves
/// one communicator, and small buffers. One rank of each node is a member. Failures throw Error.
class Aggregator {
 public:
  struct Position {
    int member;  ///< negative on the other ranks
    int members;
  };

  /// A message goes through in pieces, of which only so many may be under way.
  struct Limits {
    std::uint64_t piece_bytes = 0;
    std::uint64_t pieces = 0;
  };

  /// The ranks' largest values count.
  struct Bid {
    std::uint64_t ticket = 0;
    Limits limits;
    std::uint64_t objects = 0;
  };

  struct Piece {
    Collective collective;  ///< barrier, reduce or allreduce
    const Reduction* reduction;
    std::span<std::byte> data;  ///< the operand, and then the result
    int root;                   ///< the member that wants the result of a reduce
    bool is_first;
    bool is_last;
  };

  virtual ~Aggregator() = default;

  /// The same on all ranks. `is_native` is as for a hierarchical team.
  virtual bool takes(const Reduction& reduction, bool is_native) const = 0;
  /// Whether all members share one link into it.
  virtual bool may_be_narrow() const = 0;

  /// Asks for a context, or to keep the one in hand, for a communicator with this load per second. All ranks call this
  /// and then, unless one objects, `join`.
  virtual Bid bid(Position position, double busyness) = 0;
  virtual bool join(Position position, std::uint64_t ticket) = 0;
  virtual void leave() = 0;

  virtual void start(const Piece& piece) = 0;
  /// Waits for the oldest piece. False, on all members and for the first piece of a call, if the context has gone to
  /// another communicator.
  virtual bool finish() = 0;
};

}  // namespace tutti
