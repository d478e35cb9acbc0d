#include "native/neighbours.hpp"

#include <map>
#include <span>

namespace tutti::mpi {
namespace {

/// In a graph, the edges between two ranks pair up in their order.
std::vector<Neighbours::Edge> numbered(std::span<const int> ranks) {
  std::map<int, int> seen;
  std::vector<Neighbours::Edge> edges;
  for (const int rank : ranks) edges.push_back({rank, seen[rank]++});
  return edges;
}

}  // namespace

Neighbours::Neighbours(CommHandle comm) {
  int kind = 0;
  require(native.Topo_test(comm, &kind), "MPI_Topo_test");
  if (kind == abi.cart) {
    int dimensions = 0;
    native.Cartdim_get(comm, &dimensions);
    for (int dimension = 0; dimension < dimensions; ++dimension) {
      int below = 0;
      int above = 0;
      native.Cart_shift(comm, dimension, 1, &below, &above);
      // What is sent upwards arrives from below, also where both neighbours are one rank.
      const int down = 2 * dimension;
      destinations.insert(destinations.end(), {{below, down}, {above, down + 1}});
      sources.insert(sources.end(), {{below, down + 1}, {above, down}});
    }
  } else if (kind == abi.graph) {
    int rank = 0;
    int count = 0;
    native.Comm_rank(comm, &rank);
    native.Graph_neighbors_count(comm, rank, &count);
    std::vector<int> ranks(count + 1);  // MPIs refuse a null array
    native.Graph_neighbors(comm, rank, count, ranks.data());
    sources = destinations = numbered(std::span(ranks).first(count));
  } else if (kind == abi.dist_graph) {
    int in = 0;
    int out = 0;
    int is_weighted = 0;
    native.Dist_graph_neighbors_count(comm, &in, &out, &is_weighted);
    std::vector<int> ranks(in + out + 1);
    std::vector<int> weights(ranks.size());
    native.Dist_graph_neighbors(comm, in, ranks.data(), weights.data(), out, &ranks[in], &weights[in]);
    sources = numbered(std::span(ranks).first(in));
    destinations = numbered(std::span(ranks).subspan(in, out));
  } else {
    has_topology = false;
  }
}

}  // namespace tutti::mpi
