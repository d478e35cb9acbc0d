// Heat spreading through a periodic box, by a 7-point stencil. Each rank has a cube, and the cubes are stacked along
// one axis. A rank computes its inner planes while its two faces travel. Rank 0 can be given more work than the others.
//
// This is plain MPI, and knows nothing of Tutti.
#include <array>
#include <cmath>
#include <numeric>

#include "example.hpp"

namespace {

using Point = std::array<int, 3>;

/// A cube of `side` cells with a layer of ghost cells around it, in which x varies fastest.
class Cube {
 public:
  Cube(int side, int axis, int rank) : side_(side), axis_(axis), now_(index({0, 0, side + 2})), next_(now_) {
    for_each_row(1, side, [&](std::size_t start, int length) {
      for (std::size_t i = start; i < start + length; ++i) now_[i] = 1 + std::sin(0.01 * i + rank);
    });
    Point lengths = {side, side, side};
    lengths[axis] = 1;
    const Point whole = {side + 2, side + 2, side + 2};
    Point starts = {1, 1, 1};
    starts[axis] = 0;
    MPI_Type_create_subarray(3, whole.data(), lengths.data(), starts.data(), MPI_ORDER_FORTRAN, MPI_DOUBLE, &face_);
    // Planes of constant z go whole, ghost cells included, since they are then one run.
    if (axis == 2) {
      MPI_Type_free(&face_);
      MPI_Type_contiguous((side + 2) * (side + 2), MPI_DOUBLE, &face_);
    }
    MPI_Type_commit(&face_);
  }
  Cube(const Cube&) = delete;
  Cube& operator=(const Cube&) = delete;
  ~Cube() { MPI_Type_free(&face_); }

  void start_exchange(int below, int above, std::array<MPI_Request, 4>& requests) {
    MPI_Irecv(plane(0), 1, face_, below, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(plane(side_ + 1), 1, face_, above, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(plane(side_), 1, face_, above, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(plane(1), 1, face_, below, 1, MPI_COMM_WORLD, &requests[3]);
  }

  /// Computes the planes from `first` to `last` along the axis. The other sides of the cube are kept cold.
  void compute(int first, int last) {
    const std::size_t row = index({0, 1, 0});
    const std::size_t layer = index({0, 0, 1});
    for_each_row(first, last, [&](std::size_t start, int length) {
      const double* from = now_.data();
      double* to = next_.data();
      for (std::size_t i = start; i < start + length; ++i) {
        to[i] = 0.4 * from[i] +
                0.1 * (from[i - 1] + from[i + 1] + from[i - row] + from[i + row] + from[i - layer] + from[i + layer]);
      }
    });
  }

  void end_step() { now_.swap(next_); }

  double heat() const {
    double sum = 0;
    for_each_row(1, side_, [&](std::size_t start, int length) {
      sum = std::accumulate(&now_[start], &now_[start + length], sum);
    });
    return sum;
  }

 private:
  std::size_t index(Point point) const {
    return point[0] + (side_ + 2) * (point[1] + std::size_t(side_ + 2) * point[2]);
  }

  double* plane(int along) {
    Point point{};
    point[axis_] = along;
    return &now_[index(point)];
  }

  template <class Visit>
  void for_each_row(int first, int last, Visit visit) const {
    Point least = {1, 1, 1};
    Point most = {side_, side_, side_};
    least[axis_] = first;
    most[axis_] = last;
    for (int z = least[2]; z <= most[2]; ++z) {
      for (int y = least[1]; y <= most[1]; ++y) visit(index({least[0], y, z}), most[0] - least[0] + 1);
    }
  }

  int side_;
  int axis_;
  std::vector<double> now_;
  std::vector<double> next_;
  MPI_Datatype face_ = MPI_DATATYPE_NULL;
};

}  // namespace

int main(int argc, char** argv) {
  example::Job job(argc, argv, "stencil [SIDE [STEPS [WORK OF RANK 0 [AXIS: 0 is x, 2 is z]]]]");
  const int side = static_cast<int>(job.number(0, 96, 3, 1000));
  const int steps = static_cast<int>(job.number(1, 300, 1, 1e9));
  const double work = job.number(2, 1.5, 1, 100);
  Cube cube(side, static_cast<int>(job.number(3, 2, 0, 2)), job.rank);

  job.start_clock();
  for (int step = 0; step < steps; ++step) {
    std::array<MPI_Request, 4> requests{};
    job.communicate(
        [&] { cube.start_exchange((job.rank + job.ranks - 1) % job.ranks, (job.rank + 1) % job.ranks, requests); });
    // More work is the same planes again.
    for (auto planes = std::lround((job.rank == 0 ? work : 1) * side) - 2; planes > 0; planes -= side - 2)
      cube.compute(2, 1 + static_cast<int>(std::min<long>(planes, side - 2)));
    job.communicate([&] { MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE); });
    cube.compute(1, 1);
    cube.compute(side, side);
    cube.end_step();
  }
  job.report(cube.heat());
}
