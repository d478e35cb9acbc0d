// Sends the fields of a flow simulation, and random bytes, from the first rank to the second: by turns through Tutti
// and through the MPI alone. Each field is scaled to a range of 1.
// usage: tutti run -n 2 --compress MODE compression [SIDE [STEPS]]
#include <mpi.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <numbers>
#include <random>
#include <vector>

#include "base/median.hpp"
#include "native/lookup.hpp"

namespace {

using Field = std::vector<double>;

/// Density and both velocities of two shear layers that have rolled up into vortices, by the lattice Boltzmann method.
std::array<Field, 3> simulate(int side, int steps) {
  constexpr int dx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1};
  constexpr int dy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  constexpr double speed = 0.1;
  constexpr double relaxation = 1.98;
  const auto at_rest = [&](int way, double density, double u, double v) {
    const double along = 3 * (dx[way] * u + dy[way] * v);
    return (way == 0 ? 16 : way < 5 ? 4 : 1) / 36.0 * density * (1 + along + along * along / 2 - 1.5 * (u * u + v * v));
  };
  const std::size_t cells = static_cast<std::size_t>(side) * side;
  std::array<Field, 3> fields = {Field(cells), Field(cells), Field(cells)};
  std::vector<std::array<double, 9>> now(cells);
  for (std::size_t cell = 0; cell < cells; ++cell) {
    const std::size_t row = cell / side;
    const double u = speed * std::tanh(60 * (0.25 - std::abs(static_cast<double>(row) / side - 0.5)));
    const double v = 0.05 * speed * std::sin(2 * std::numbers::pi * static_cast<double>(cell % side) / side);
    for (int way = 0; way < 9; ++way) now[cell][way] = at_rest(way, 1, u, v);
  }
  for (auto next = now; steps-- > 0; now.swap(next)) {
    for (int y = 0; y < side; ++y) {
      const int rows[] = {(y + side - 1) % side * side, y * side, (y + 1) % side * side};
      for (int x = 0; x < side; ++x) {
        const int columns[] = {x > 0 ? x - 1 : side - 1, x, x + 1 < side ? x + 1 : 0};
        const int cell = y * side + x;
        double density = 0;
        double u = 0;
        double v = 0;
        for (int way = 0; way < 9; ++way) {
          density += now[cell][way];
          u += dx[way] * now[cell][way];
          v += dy[way] * now[cell][way];
        }
        fields[0][cell] = density;
        fields[1][cell] = u /= density;
        fields[2][cell] = v /= density;
        for (int way = 0; way < 9; ++way)
          next[rows[1 + dy[way]] + columns[1 + dx[way]]][way] =
              now[cell][way] + relaxation * (at_rest(way, density, u, v) - now[cell][way]);
      }
    }
  }
  for (Field& field : fields) {
    const auto [least, most] = std::ranges::minmax(field);
    for (double& value : field) value = (value - least) / (most - least);
  }
  return fields;
}

/// Each message is answered, so that none hides behind the next.
void compare(const char* name, const Field& field, MPI_Datatype type, int rank) {
  Field received(field.size());
  const auto count = static_cast<int>(field.size());
  std::array<std::vector<double>, 2> seconds;
  double error = 0;
  for (int turn = 0; turn < 42; ++turn) {
    const bool is_tuttis = turn % 2 == 0;
    TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    if (rank == 0) (is_tuttis ? MPI_Send : TUTTI_NATIVE(Send))(field.data(), count, type, 1, 0, MPI_COMM_WORLD);
    if (rank == 1)
      (is_tuttis ? MPI_Recv : TUTTI_NATIVE(Recv))(received.data(), count, type, 0, 0, MPI_COMM_WORLD,
                                                  MPI_STATUS_IGNORE);
    TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD);
    seconds[turn % 2].push_back(MPI_Wtime() - start);
    for (int i = 0; rank == 1 && i < count; ++i) error = std::max(error, std::abs(received[i] - field[i]));
  }
  const auto rate = [&](int side) {
    return static_cast<double>(count) * sizeof(double) / tutti::median(seconds[side]) / 1e6;
  };
  if (rank == 1)
    std::printf("%-12s MPI %6.1f MB/s, Tutti %6.1f MB/s, %.2fx, largest error %.1e\n", name, rate(1), rate(0),
                rate(0) / rate(1), error);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const auto [density, u, v] = simulate(argc > 1 ? std::atoi(argv[1]) : 512, argc > 2 ? std::atoi(argv[2]) : 4000);
  compare("density", density, MPI_DOUBLE, rank);
  compare("velocity x", u, MPI_DOUBLE, rank);
  compare("velocity y", v, MPI_DOUBLE, rank);
  Field noise(u.size());
  std::ranges::generate(noise, [random = std::mt19937_64(1)]() mutable { return std::bit_cast<double>(random()); });
  compare("random bytes", noise, MPI_INT64_T, rank);
  MPI_Finalize();
}
