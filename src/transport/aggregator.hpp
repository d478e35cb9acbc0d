#pragma once

#include <cstdint>
#include <span>

#include "base/collective.hpp"
#include "kernels/reduction.hpp"

namespace tutti {

/// The load that a call of this size puts on an aggregator's context, in units of one small call.
constexpr double load_of(std::size_t bytes) { return 1 + static_cast<double>(bytes) / 16384; }

/// One communicator's access to in-network reduction, by a switch or a server. The device has small buffers and few
/// **contexts**, each of which serves one communicator. One rank of each node is a **member**, and sends the node's
/// data. Failures throw Error.
class Aggregator {
 public:
  struct Position {
    int member;  ///< this rank's index among the members, or negative if it is not one
    int members;
  };

  /// A message is reduced in pieces of `piece_bytes`, of which at most `pieces` may be in flight.
  struct Limits {
    std::uint64_t piece_bytes = 0;
    std::uint64_t pieces = 0;
  };

  /// A rank's result of asking for a context. The caller takes each field's maximum over the ranks. `ticket` names the
  /// context, and `objects` is nonzero if a rank cannot use one.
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

  /// Whether it supports the reduction; all ranks get the same answer. `is_native` says that the MPI
  /// may be left to reduce the packed elements.
  virtual bool takes(const Reduction& reduction, bool is_native) const = 0;
  /// Whether all members share one link to the aggregator, which may then be the bottleneck.
  virtual bool may_be_narrow() const = 0;

  /// Asks for a context, or to keep the current one. `busyness` is the communicator's `load_of` per second. All ranks
  /// call this and then, unless a bid `objects`, `join`.
  virtual Bid bid(Position position, double busyness) = 0;
  virtual bool join(Position position, std::uint64_t ticket) = 0;
  virtual void leave() = 0;

  virtual void start(const Piece& piece) = 0;
  /// Waits for the oldest piece. False, on all members and for the first piece of a call, if the context has gone to
  /// another communicator.
  virtual bool finish() = 0;
};

}  // namespace tutti
