#pragma once

#include "base/function_ref.hpp"
#include "mpi/face/requests/messages.hpp"

// The blocking neighbourhood collectives under `p2p`. Small blocks and the requests to send of large ones go over the
// communicator's nonblocking engine, so only neighbours wait for each other.

namespace tutti::mpi {

/// One block of a neighbourhood collective.
struct NeighbourBlock {
  const void* base;
  MPI_Count count;
  MPI_Datatype type;
  MPI_Aint displacement = 0;
  bool is_in_bytes = false;  ///< the displacement; otherwise it counts elements
};

/// The block for each neighbour, by its index.
using NeighbourBlocks = FunctionRef<NeighbourBlock(int index)>;

int serve_neighbours(MPI_Comm comm, NeighbourBlocks send, NeighbourBlocks receive);

namespace calls {

inline auto one_block(const void* base, Count count, MPI_Datatype type) {
  return [=](int) { return NeighbourBlock{base, count, type}; };
}

inline auto equal_blocks(const void* base, Count count, MPI_Datatype type) {
  return [=](int index) { return NeighbourBlock{base, count, type, index * count}; };
}

/// A missing array makes a negative count.
inline auto v_blocks(const void* base, const auto* counts, const auto* displacements, MPI_Datatype type) {
  return [=](int index) {
    if (counts == nullptr || displacements == nullptr) return NeighbourBlock{base, -1, type};
    return NeighbourBlock{base, counts[index], type, displacements[index]};
  };
}

inline auto w_blocks(const void* base, const auto* counts, const MPI_Aint* displacements, auto types) {
  return [=](int index) {
    if (counts == nullptr || displacements == nullptr || !types) return NeighbourBlock{base, -1};
    return NeighbourBlock{base, counts[index], types[index], displacements[index], true};
  };
}

inline constexpr auto neighbor_allgather = [](const void* input, Count send_count, MPI_Datatype send_type, void* output,
                                              Count count, MPI_Datatype type, MPI_Comm comm) {
  return serve_neighbours(comm, one_block(input, send_count, send_type), equal_blocks(output, count, type));
};

inline constexpr auto neighbor_allgatherv = [](const void* input, Count send_count, MPI_Datatype send_type,
                                               void* output, const auto* counts, const auto* displacements,
                                               MPI_Datatype type, MPI_Comm comm) {
  return serve_neighbours(comm, one_block(input, send_count, send_type), v_blocks(output, counts, displacements, type));
};

inline constexpr auto neighbor_alltoall = [](const void* input, Count send_count, MPI_Datatype send_type, void* output,
                                             Count count, MPI_Datatype type, MPI_Comm comm) {
  return serve_neighbours(comm, equal_blocks(input, send_count, send_type), equal_blocks(output, count, type));
};

inline constexpr auto neighbor_alltoallv =
    [](const void* input, const auto* send_counts, const auto* send_displacements, MPI_Datatype send_type, void* output,
       const auto* counts, const auto* displacements, MPI_Datatype type, MPI_Comm comm) {
      return serve_neighbours(comm, v_blocks(input, send_counts, send_displacements, send_type),
                              v_blocks(output, counts, displacements, type));
    };

inline constexpr auto neighbor_alltoallw =
    [](const void* input, const auto* send_counts, const MPI_Aint* send_displacements, auto send_types, void* output,
       const auto* counts, const MPI_Aint* displacements, auto types, MPI_Comm comm) {
      return serve_neighbours(comm, w_blocks(input, send_counts, send_displacements, send_types),
                              w_blocks(output, counts, displacements, types));
    };

}  // namespace calls
}  // namespace tutti::mpi
