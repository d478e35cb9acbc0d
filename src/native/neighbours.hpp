#pragma once

#include <vector>

#include "native/native.hpp"

namespace tutti::mpi {

/// With whom a rank exchanges blocks in a communicator's topology, in the order of those blocks.
struct Neighbours {
  /// Both ends give an edge the same key, which tells apart several between two ranks.
  struct Edge {
    int rank;  ///< may be MPI_PROC_NULL
    int key;
  };

  explicit Neighbours(CommHandle comm);

  bool has_topology = true;
  std::vector<Edge> sources;
  std::vector<Edge> destinations;
};

}  // namespace tutti::mpi
