#pragma once

#include "mpi/face/gpu/devices.hpp"
#include "mpi/face/observed/operands.hpp"
#include "mpi/face/observed/signatures.hpp"

namespace tutti::mpi {

/// The buffers of one call that the standard makes significant on this rank, and what the call does with each.
class Buffers {
 public:
  /// The addresses between which some data lies.
  struct Hull {
    const std::byte* begin = nullptr;
    const std::byte* end = nullptr;
    bool is_solid = false;  ///< it has no gaps, and so lies in one kind of memory
  };

  struct Block {
    const void* base = nullptr;
    MPI_Count count = 0;
    const Datatype* type = nullptr;  ///< null if it has no bytes

    Buffer buffer() const { return type != nullptr ? type->buffer(base, count) : Buffer{}; }
    Hull hull() const;
  };

  struct Side {
    Signature::Side positions;
    int length = 0;  ///< of its list of blocks; 0 if it is not significant
    bool is_read = false;
    bool is_written = false;
    int own_block = -1;  ///< one that is read in place of being written
    /// Of a reduce-scatter, in place of the argument.
    std::optional<MPI_Count> count;
    std::optional<MPI_Count> written_count;
    const std::vector<Neighbours::Edge>* edges = nullptr;
    gpu::Gpu* gpu = nullptr;  ///< null if it is all in host memory

    bool has_peer(int block) const { return edges == nullptr || (*edges)[block].rank != MPI_PROC_NULL; }
  };

  Buffers(const Target& call, const Words& words);

  /// Whether the arguments are valid, and any buffer is on a GPU. It returns an error class if the host has reported
  /// the communicator for invalid. Throws Error.
  int read(bool& has_device_memory);

  Block block(const Side& side, int index) const;

  /// Null if it is in host memory, or in managed memory that is better left to the CPU.
  gpu::Gpu* owner_of(const Hull& hull) const;

  MPI_Comm comm() const { return signature.comm_at >= 0 ? operands.comm(signature.comm_at) : MPI_COMM_WORLD; }
  /// Of the status or the request.
  int result_at() const { return rule.arguments - 1; }

  const Target& target;
  const Signature& signature;
  const Rule& rule;
  const Operands operands;
  Side send;
  Side receive;
  Communicator* communicator = nullptr;  ///< of a collective
  bool is_in_place = false;
  mutable bool straddles = false;  ///< some data begins and ends in different memories, of which one is a GPU's

 private:
  void read_message();
  void read_neighbourhood();
  void read_collective();
  void read_reduce_scatter(int rank, int size);
  void locate(Side& side);

  std::optional<Neighbours> passing_neighbours_;
  mutable bool is_valid_ = true;
};

}  // namespace tutti::mpi
