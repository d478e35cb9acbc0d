#pragma once

#include "gpu/staging/devices.hpp"

namespace tutti::mpi {

/// In which memory the buffers of a valid call lie, and what the call does with each.
class DeviceBuffers {
 public:
  using Block = DecodedCall::Block;

  /// The addresses between which some data lies.
  struct Bounds {
    const std::byte* begin = nullptr;
    const std::byte* end = nullptr;
    bool is_solid = false;  ///< it has no gaps, and so lies in one kind of memory

    static Bounds of(const Block& block);
  };

  /// One buffer argument.
  struct Side {
    const DecodedCall::Side& decoded;
    int blocks = decoded.is_implied ? 0 : decoded.blocks;
    bool is_read = false;
    bool is_written = false;
    int own_block = -1;  ///< one that is read in place of being written

    /// Of a reduce-scatter, whose input counts as one block.
    std::optional<Count> count;
    std::optional<Count> written_count;

    gpu::Gpu* gpu = nullptr;  ///< null if it is all in host memory
  };

  /// Throws Error.
  explicit DeviceBuffers(DecodedCall& call);

  /// Its type is null if it has no bytes.
  Block block(const Side& side, int index) const;

  /// Null if it is in host memory, or in managed memory that is better left to the CPU.
  gpu::Gpu* owner_of(const Bounds& bounds) const;

  Side send;
  Side receive;
  bool is_in_place;                ///< the input lies in the receive buffer
  mutable bool straddles = false;  ///< some data begins and ends in different memories, of which one is a GPU's

 private:
  void find_uses_in_collective();
  void locate(Side& side);

  DecodedCall& call_;
};

}  // namespace tutti::mpi
