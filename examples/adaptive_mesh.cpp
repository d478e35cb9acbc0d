// Diffusion of several fields along a periodic channel of cubic blocks. The blocks near a moving front have twice the
// resolution, and so eight times the work. Neighbours exchange faces in every step, at the coarser of their
// resolutions. Now and then the mesh follows the front, and blocks move between ranks to even out the work.
//
// This is plain MPI, and knows nothing of Tutti.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "example.hpp"

namespace {

constexpr int fields = 4;
constexpr int steps_per_regrid = 5;

using Values = std::vector<double>;

/// `planes` squares of values, from one side length to the same, twice it or half of it.
Values resample(const double* from, int from_side, int from_planes, int side, int planes) {
  Values to(std::size_t{fields} * side * side * planes);
  auto out = to.begin();
  for (int z = 0; z < planes; ++z) {
    for (int y = 0; y < side; ++y) {
      const double* row =
          from + fields * from_side * (y * from_side / side + std::size_t(z) * from_planes / planes * from_side);
      for (int x = 0; x < side; ++x) out = std::copy_n(row + fields * (x * from_side / side), fields, out);
    }
  }
  return to;
}

/// Its values have a ghost plane at each end, and are empty on ranks that do not own it.
struct Block {
  int side = 0;
  int owner = 0;
  Values values;

  std::size_t plane_size() const { return std::size_t{fields} * side * side; }
  double* plane(int z) { return &values[z * plane_size()]; }

  void smooth(Values& next) {
    next.resize(values.size());
    const std::size_t row = fields * side;
    const std::size_t layer = plane_size();
    for (std::size_t i = layer; i < values.size() - layer; ++i) {
      next[i] = 0.4 * values[i] + 0.1 * (values[i - fields] + values[i + fields] + values[i - row] + values[i + row] +
                                         values[i - layer] + values[i + layer]);
    }
    values.swap(next);
  }
};

class Mesh {
 public:
  Mesh(example::Job& job, int blocks, int side) : job_(job), side_(side), blocks_(blocks) {
    for (int i = 0; i < blocks; ++i) {
      Block& block = blocks_[i] = {side, i * job.ranks / blocks};
      if (is_own(block)) block.values.assign(block.plane_size() * (side + 2), 1 + std::sin(i));
    }
  }

  /// Refines around that block, and gives each rank an equal stretch of the work.
  void regrid(int front) {
    std::vector<long> work;
    for (int i = 0; i < size(); ++i) {
      const int distance = std::abs(i - front);
      resize(blocks_[i], std::min(distance, size() - distance) <= size() / 8 ? 2 * side_ : side_);
      work.push_back(static_cast<long>(blocks_[i].plane_size()) * blocks_[i].side);
    }
    const long total = std::accumulate(work.begin(), work.end(), 0L);
    long before = 0;
    std::vector<Values> departed;
    for (int i = 0; i < size(); before += work[i++]) {
      Block& block = blocks_[i];
      const int owner = static_cast<int>((before + work[i] / 2) * job_.ranks / total);
      if (owner != block.owner && is_own(block)) send(departed.emplace_back(std::move(block.values)), owner, i);
      if (owner != block.owner && owner == job_.rank) {
        block.values.resize(block.plane_size() * (block.side + 2));
        receive(block.values, block.owner, i);
      }
      block.owner = owner;
    }
    wait();
  }

  void step() {
    // Face 2 i goes up from block i, and face 2 i + 1 down to it.
    std::vector<Values> out(2 * size());
    std::vector<Values> in(2 * size());
    for_each_face([&](int face, Block& from, Block& to, int side) {
      if (is_own(to) && !is_own(from)) receive(in[face] = Values(std::size_t{fields} * side * side), from.owner, face);
    });
    for_each_face([&](int face, Block& from, Block& to, int side) {
      if (!is_own(from)) return;
      (is_own(to) ? in : out)[face] = resample(from.plane(face % 2 == 0 ? from.side : 1), from.side, 1, side, 1);
      if (!is_own(to)) send(out[face], to.owner, face);
    });
    wait();
    for_each_face([&](int face, Block&, Block& to, int side) {
      if (is_own(to))
        std::ranges::copy(resample(in[face].data(), side, 1, to.side, 1), to.plane(face % 2 == 0 ? 0 : to.side + 1));
    });
    for (Block& block : blocks_) {
      if (is_own(block)) block.smooth(scratch_);
    }
  }

  /// The sum of the means of this rank's blocks.
  double amount() {
    double sum = 0;
    for (Block& block : blocks_) {
      if (is_own(block))
        sum += std::accumulate(block.plane(1), block.plane(block.side + 1), 0.0) / block.plane_size() / block.side;
    }
    return sum;
  }

 private:
  int size() const { return static_cast<int>(blocks_.size()); }
  bool is_own(const Block& block) const { return block.owner == job_.rank; }

  void resize(Block& block, int side) const {
    if (is_own(block) && side != block.side) {
      block.values = resample(block.plane(1), block.side, block.side, side, side);
      const std::size_t plane_size = std::size_t{fields} * side * side;
      block.values.insert(block.values.begin(), plane_size, 0);
      block.values.resize(block.values.size() + plane_size);
    }
    block.side = side;
  }

  template <class Visit>
  void for_each_face(Visit visit) {
    for (int i = 0; i < size(); ++i) {
      Block& lower = blocks_[i];
      Block& upper = blocks_[(i + 1) % size()];
      visit(2 * i, lower, upper, std::min(lower.side, upper.side));
      visit(2 * i + 1, upper, lower, std::min(lower.side, upper.side));
    }
  }

  void send(const Values& values, int to, int tag) {
    job_.communicate([&] {
      MPI_Isend(values.data(), static_cast<int>(values.size()), MPI_DOUBLE, to, tag, MPI_COMM_WORLD,
                &requests_.emplace_back());
    });
  }

  void receive(Values& values, int from, int tag) {
    job_.communicate([&] {
      MPI_Irecv(values.data(), static_cast<int>(values.size()), MPI_DOUBLE, from, tag, MPI_COMM_WORLD,
                &requests_.emplace_back());
    });
  }

  void wait() {
    job_.communicate([&] { MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE); });
    requests_.clear();
  }

  example::Job& job_;
  int side_;
  std::vector<Block> blocks_;
  std::vector<MPI_Request> requests_;
  Values scratch_;
};

}  // namespace

int main(int argc, char** argv) {
  example::Job job(argc, argv, "adaptive_mesh [BLOCKS [SIDE OF A COARSE BLOCK [STEPS]]]");
  const int blocks = static_cast<int>(job.number(0, 32, 2, 10'000));
  Mesh mesh(job, blocks, static_cast<int>(job.number(1, 10, 2, 200)));
  const int steps = static_cast<int>(job.number(2, 1000, 1, 1e9));

  job.start_clock();
  for (int step = 0; step < steps; ++step) {
    if (step % steps_per_regrid == 0) mesh.regrid(step / steps_per_regrid % blocks);
    mesh.step();
  }
  job.report(mesh.amount());
}
