// Heat spreading through a small-world network from a source that pulses, by implicit Euler steps. Each step solves
// (I + dt L) x = b by conjugate gradients, where L is the network's Laplacian. Links reach anywhere, so a product
// needs the whole vector (Allgatherv); each iteration also has two dot products (Allreduce).
//
// This is plain MPI, and knows nothing of Tutti.  usage: diffusion [NODES [STEPS]]
#include <mpi.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

#include "example.hpp"

namespace {

using Vector = std::vector<double>;

constexpr double time_step = 2.0;
constexpr double tolerance = 1e-10;

/// One rank's rows of the matrix, and the operations that need the other ranks.
class Network {
 public:
  Network(int nodes, int rank, int ranks) : counts_(ranks), starts_(ranks), whole_(nodes) {
    for (int peer = 0; peer < ranks; ++peer) counts_[peer] = nodes / ranks + (peer < nodes % ranks ? 1 : 0);
    std::exclusive_scan(counts_.begin(), counts_.end(), starts_.begin(), 0);
    first_ = starts_[rank];

    // Two rings through all nodes: one in order, and one shuffled alike on every rank.
    std::vector<int> tour(nodes);
    std::iota(tour.begin(), tour.end(), 0);
    std::minstd_rand random(1);
    for (int i = nodes - 1; i > 0; --i) std::swap(tour[i], tour[random() % (i + 1)]);
    links_.resize(counts_[rank]);
    for (int i = 0; i < nodes; ++i) {
      const int node = tour[i];
      if (node < first_ || node >= first_ + rows()) continue;
      links_[node - first_] = {(node + nodes - 1) % nodes, (node + 1) % nodes, tour[(i + nodes - 1) % nodes],
                               tour[(i + 1) % nodes]};
    }
  }

  int rows() const { return static_cast<int>(links_.size()); }
  bool owns_source() const { return first_ == 0; }

  void multiply(const Vector& x, Vector& product) {
    MPI_Allgatherv(x.data(), rows(), MPI_DOUBLE, whole_.data(), counts_.data(), starts_.data(), MPI_DOUBLE,
                   MPI_COMM_WORLD);
    for (int row = 0; row < rows(); ++row) {
      double outflow = 0;
      for (const int neighbour : links_[row]) outflow += x[row] - whole_[neighbour];
      product[row] = x[row] + time_step * outflow;
    }
  }

 private:
  std::vector<int> counts_;
  std::vector<int> starts_;
  int first_ = 0;
  std::vector<std::array<int, 4>> links_;
  Vector whole_;
};

double dot(const Vector& a, const Vector& b) {
  double sum = std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

/// Advances `heat` by one step, and returns the number of iterations that took.
int advance(Network& network, Vector& heat) {
  Vector residual = heat;
  Vector direction = heat;
  Vector product(heat.size());
  heat.assign(heat.size(), 0.0);
  double norm = dot(residual, residual);
  const double goal = norm * tolerance * tolerance;
  int iterations = 0;
  for (; norm > goal; ++iterations) {
    network.multiply(direction, product);
    const double length = norm / dot(direction, product);
    for (std::size_t i = 0; i < heat.size(); ++i) {
      heat[i] += length * direction[i];
      residual[i] -= length * product[i];
    }
    const double next_norm = dot(residual, residual);
    const double turn = next_norm / norm;
    for (std::size_t i = 0; i < heat.size(); ++i) direction[i] = residual[i] + turn * direction[i];
    norm = next_norm;
  }
  return iterations;
}

void simulate(int nodes, int steps, int rank, int ranks) {
  Network network(nodes, rank, ranks);
  Vector heat(network.rows());
  long iterations = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) {
    if (network.owns_source()) heat[0] += 1 + std::sin(0.1 * step);
    iterations += advance(network, heat);
  }
  const double answer = std::sqrt(dot(heat, heat));
  if (rank != 0) return;
  std::printf("diffusion on %d nodes: %d steps, %ld conjugate-gradient iterations, %d ranks\n", nodes, steps,
              iterations, ranks);
  std::printf("answer %.6f (norm of the final heat)\ntime   %.3f s\n", answer, MPI_Wtime() - start);
}

}  // namespace

int main(int argc, char** argv) {
  const example::Job job(argc, argv, "diffusion [NODES [STEPS]]");
  const auto nodes = static_cast<int>(job.number(0, 2000, job.ranks, 1e9));
  const auto steps = static_cast<int>(job.number(1, 3000, 1, 1e9));
  simulate(nodes, steps, job.rank, job.ranks);
}
