#include <gtest/gtest.h>

#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

/// Where a block comes from: a rank, and the index of the block there.
struct Origin {
  int rank;
  int index;
};

/// Runs all five collectives on a topology in which this rank sends `destinations` blocks.
void check_all(MPI_Comm comm, int destinations, const std::vector<Origin>& origins) {
  const int me = rank_in(comm);
  TypePool pool;
  MPI_Datatype spaced = spaced_int(pool);
  for (const int count : {1, 8, 700, 90'000}) {
    const auto value = [&](Origin origin, int i) { return i + 7 * origin.rank + 100 * origin.index; };
    std::vector<int> out(destinations * count + count);
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = value({me, static_cast<int>(i) / count}, static_cast<int>(i) % count);
    const std::size_t most = std::max<std::size_t>(destinations, origins.size()) + 1;
    const std::vector<int> counts(most, count);
    const std::vector<MPI_Datatype> ints(most, MPI_INT);
    const std::vector<MPI_Datatype> spaceds(most, spaced);
    std::vector<int> starts;
    std::vector<MPI_Aint> send_offsets;
    std::vector<MPI_Aint> offsets;
    for (std::size_t block = 0; block < most; ++block) {
      starts.push_back(static_cast<int>(block) * count);
      send_offsets.push_back(starts.back() * sizeof(int));
      offsets.push_back(2 * send_offsets.back());
    }

    for (int form = 0; form < 5; ++form) {
      std::vector<int> in(2 * most * count, -1);
      std::vector<int> expected = in;
      const int pitch = form % 2 == 0 ? 2 : 1;
      for (std::size_t block = 0; block < origins.size(); ++block) {
        for (int i = 0; i < count && origins[block].rank != MPI_PROC_NULL; ++i)
          expected[pitch * (block * count + i)] = value({origins[block].rank, form < 2 ? 0 : origins[block].index}, i);
      }
      const gpu_test::ProgramMemory input(next_memory(), out.size() * sizeof(int));
      const gpu_test::ProgramMemory output(next_memory(), in.size() * sizeof(int));
      input.write(0, out.data(), out.size() * sizeof(int));
      output.write(0, in.data(), in.size() * sizeof(int));
      const auto call = [&](auto* blocking, auto* nonblocking, auto... arguments) {
        MPI_Request request = MPI_REQUEST_NULL;
        options().form == Form::blocking ? blocking(input.data(), arguments..., comm)
                                         : nonblocking(input.data(), arguments..., comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
      };
      if (form == 0)
        call(MPI_Neighbor_allgather, MPI_Ineighbor_allgather, count, MPI_INT, output.data(), count, spaced);
      if (form == 1)
        call(MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, count, MPI_INT, output.data(), counts.data(),
             starts.data(), MPI_INT);
      if (form == 2) call(MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, count, MPI_INT, output.data(), count, spaced);
      if (form == 3)
        call(MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, counts.data(), starts.data(), MPI_INT, output.data(),
             counts.data(), starts.data(), MPI_INT);
      if (form == 4)
        call(MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, counts.data(), send_offsets.data(), ints.data(),
             output.data(), counts.data(), offsets.data(), spaceds.data());
      output.read(0, in.data(), in.size() * sizeof(int));
      EXPECT_TRUE(in == expected) << "form " << form << ", count " << count;
    }
  }
  MPI_Comm_free(&comm);
}

TEST(Neighbours, OnAGridWhereTheyMayBeOneRankOrNoneOrOneself) {
  for (const int wraps : {0, 1}) {
    const std::array lengths = {size_of(), 1};
    const std::array periods = {wraps, 1 - wraps};
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Cart_create(MPI_COMM_WORLD, 2, lengths.data(), periods.data(), 0, &grid);
    std::vector<Origin> origins;
    for (int dimension = 0; dimension < 2; ++dimension) {
      int below = 0;
      int above = 0;
      MPI_Cart_shift(grid, dimension, 1, &below, &above);
      origins.insert(origins.end(), {{below, 2 * dimension + 1}, {above, 2 * dimension}});
    }
    check_all(grid, 4, origins);
  }
}

// Hosts get the other two wrong.
TEST(Neighbours, OnALine) {
  const int length = size_of();
  const int wraps = 0;
  MPI_Comm line = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, &length, &wraps, 0, &line);
  int below = 0;
  int above = 0;
  MPI_Cart_shift(line, 0, 1, &below, &above);
  check_all(line, 2, {{below, 1}, {above, 0}});
}

TEST(Neighbours, OnADirectedGraphWithDoubleEdgesAndARankThatOnlyReceives) {
  const int me = rank_in();
  const std::vector<int> sources(2, me - 1);
  const std::vector<int> destinations(2, me + 1);
  const int in = me > 0 ? 2 : 0;
  const int out = me + 1 < size_of() ? 2 : 0;
  const std::vector<int> weights(2, 1);
  MPI_Comm graph = MPI_COMM_NULL;
  MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, in, sources.data(), weights.data(), out, destinations.data(),
                                 weights.data(), MPI_INFO_NULL, 0, &graph);
  check_all(graph, out, in > 0 ? std::vector<Origin>{{me - 1, 0}, {me - 1, 1}} : std::vector<Origin>{});
}

}  // namespace
}  // namespace tutti::mpi_test
