#include "mpi/support/random_calls.hpp"

#include <algorithm>
#include <array>
#include <numeric>

namespace tutti::mpi_test {
namespace {

void check_random_operator(Random& random, const Call& call, std::size_t bytes) {
  if (random.one_in(3)) {
    TypePool pool;
    MPI_Datatype layout = random_layout(pool, random, MPI_INT, 3);
    check_reduction(call, bytes / bytes_in(layout), matrix_product(layout));
  } else {
    const PredefinedType type = random.among(predefined_types());
    check_reduction(call, bytes / std::max<std::size_t>(bytes_in(type.type), 4),
                    predefined_operation(type, random.among(operators_for(type))));
  }
}

}  // namespace

std::size_t random_size(Random& random, int largest_power) {
  const int scale = 1 << random.between(2, largest_power);
  return std::min<std::size_t>(random.between(0, scale), options().largest_bytes);
}

Call random_call(Random& random, Collective collective, MPI_Comm comm, std::uint64_t step) {
  // The sizes of split communicators differ, so a draw must not depend on them.
  return {.collective = collective,
          .comm = comm,
          .root = random.between(0, 1000) % size_of(comm),
          .in_place = random.one_in(3),
          .large_count = random.one_in(3),
          .salt = step};
}

void check_random_layouts(Random& random, const Call& call, int depth, std::size_t bytes) {
  TypePool pool;
  MPI_Datatype base =
      random.among(std::array<MPI_Datatype, 5>{MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DOUBLE, MPI_SHORT_INT});
  const std::array choices = {base, random_layout(pool, random, base, depth), random_layout(pool, random, base, depth)};
  const std::size_t unit = std::lcm(bytes_in(choices[1]), bytes_in(choices[2]));
  Random mine(mix(call.salt, rank_in()));
  check_movement(call, (bytes + unit - 1) / unit * unit, {mine.among(choices), mine.among(choices)});
}

void check_random_data(Random& random, const Call& call, std::size_t bytes) {
  if (call.collective == Collective::barrier || random.one_in(3)) {
    check(call, bytes / sizeof(int) * sizeof(int));
  } else if (is_reduction(call.collective)) {
    check_random_operator(random, call, bytes);
  } else {
    check_random_layouts(random, call, 2, bytes);
  }
}

}  // namespace tutti::mpi_test
