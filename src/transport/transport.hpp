#pragma once

#include <cstddef>
#include <span>

#include "base/collective.hpp"
#include "base/function_ref.hpp"

namespace tutti {

/// Carries one communicator's bytes between nodes. A face lends one to the engine. Failures throw Error.
class Transport {
 public:
  struct Transfer {
    int job_rank;  ///< of the peer
    int tag;       ///< between two ranks, transfers with the same tag match in order
    std::span<std::byte> data;
    int lane;  ///< comes back with its end
    // Only a compressor asks for these.
    bool awaits_receiver = false;          ///< a send ends only after its receive has started
    std::size_t* arrived_bytes = nullptr;  ///< gets the length of the message that a receive has met
  };

  virtual ~Transport() = default;

  /// The transfers from now on are of this collective, on all ranks.
  virtual void expect(Collective /*collective*/) {}

  virtual void send(const Transfer& transfer) = 0;
  virtual void receive(const Transfer& transfer) = 0;

  /// Makes progress, and reports the transfers that have ended. A receive `fits` if its message had exactly its length.
  virtual void poll(FunctionRef<void(int lane, bool fits)> ended) = 0;

  /// Withdraws all transfers, as far as that can be done.
  virtual void abandon() = 0;

  /// Whether it has the next two.
  virtual bool can_delegate() const { return true; }

  /// Names the ranks among which `delegate` works, in place of any before. `place` is this rank's among them, or
  /// negative. Collective over the communicator.
  virtual void convene(int place) = 0;

  /// Runs the host's own barrier, bcast or allreduce among those ranks, in place and with the current call's operator.
  virtual void delegate(Collective collective, std::span<std::byte> data, int root_place) = 0;
};

}  // namespace tutti
