// Gravity by Barnes and Hut's method. Each rank has a cloud of bodies, and in each step builds their octree and walks
// the trees of all ranks. The trees lie in Tutti's regions, or else are flattened and sent to all.
#include <array>
#include <cmath>
#include <memory_resource>
#include <random>
#include <tutti/regions.hpp>

#include "example.hpp"

namespace {

using Vector = std::array<double, 3>;

struct Body {
  Vector place;
  Vector velocity;
};

/// `Link` leads to a child, and is 0 for none.
template <class Link>
struct Contents {
  Vector centre;  ///< of mass
  double mass;
  double width;  ///< 0 for one body
  Link first_child;
  Link sibling;
};

struct Cell : Contents<const Cell*> {};
using FlatCell = Contents<int>;

/// Reorders the points.
template <class Allocator>
Cell* build(Vector* first, Vector* last, const Vector& middle, double width, Allocator& allocator) {
  Cell* cell = new (allocator.allocate(1)) Cell{{*first, static_cast<double>(last - first)}};
  if (last - first == 1 || width < 1e-9) return cell;
  std::array<Vector*, 9> bounds{first};
  bounds[8] = last;
  for (int axis = 2; axis >= 0; --axis) {
    const auto is_below = [&](const Vector& point) { return point[axis] < middle[axis]; };
    for (int octant = 0; octant < 8; octant += 2 << axis)
      bounds[octant + (1 << axis)] = std::partition(bounds[octant], bounds[octant + (2 << axis)], is_below);
  }
  cell->centre = {};
  cell->width = width;
  const Cell** link = &cell->first_child;
  for (int octant = 0; octant < 8; ++octant) {
    if (bounds[octant] == bounds[octant + 1]) continue;
    Vector its_middle = middle;
    for (int axis = 0; axis < 3; ++axis) its_middle[axis] += (octant >> axis & 1) != 0 ? width / 4 : -width / 4;
    Cell* child = build(bounds[octant], bounds[octant + 1], its_middle, width / 2, allocator);
    for (int axis = 0; axis < 3; ++axis) cell->centre[axis] += child->centre[axis] * child->mass / cell->mass;
    *link = child;
    link = &child->sibling;
  }
  return cell;
}

template <class Allocator>
const Cell* build(const std::vector<Body>& bodies, Allocator allocator) {
  std::vector<Vector> points;
  double reach = 0;
  for (const Body& body : bodies) {
    for (const double coordinate : points.emplace_back(body.place)) reach = std::max(reach, std::abs(coordinate));
  }
  return build(points.data(), points.data() + points.size(), {}, 2 * reach, allocator);
}

/// `follow` turns a link into its cell.
template <class Link, class Follow>
void attract(Body& body, const Contents<Link>& cell, double scale, Follow follow) {
  constexpr double opening_angle = 0.7;
  constexpr double softening = 0.01;
  Vector way{};
  double square = softening * softening;
  for (int axis = 0; axis < 3; ++axis) {
    way[axis] = cell.centre[axis] - body.place[axis];
    square += way[axis] * way[axis];
  }
  if (cell.width * cell.width < opening_angle * opening_angle * square) {
    const double pull = scale * cell.mass / (square * std::sqrt(square));
    for (int axis = 0; axis < 3; ++axis) body.velocity[axis] += pull * way[axis];
    return;
  }
  for (Link child = cell.first_child; child != Link(); child = follow(child).sibling)
    attract(body, follow(child), scale, follow);
}

void attract_through_regions(example::Job& job, tutti_space space, std::vector<Body>& bodies, double scale) {
  struct Tree {
    tutti_region region;
    const Cell* root;
  } own{};
  {
    const tutti::WriteGuard guard(space);
    own = {guard.region(), build(bodies, tutti::RegionAllocator<Cell>(guard.allocator()))};
  }
  std::vector<Tree> trees(job.ranks);
  job.communicate(
      [&] { MPI_Allgather(&own, sizeof own, MPI_BYTE, trees.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD); });
  // All are fetched before any rank computes, since an MPI may move one-sided data only while its home is in MPI.
  std::vector<tutti::ReadGuard> guards;
  job.communicate([&] {
    for (const Tree& tree : trees) guards.emplace_back(space, tree.region);
    MPI_Barrier(MPI_COMM_WORLD);
  });
  for (const Tree& tree : trees) {
    for (Body& body : bodies) attract(body, *tree.root, scale, [](const Cell* cell) -> const Cell& { return *cell; });
  }
  job.communicate([&] {
    guards.clear();
    // It waits for the other readers.
    tutti::MpiError::check(tutti_region_destroy(space, own.region), "tutti_region_destroy");
  });
}

int flatten(const Cell* cell, std::vector<FlatCell>& cells) {
  if (cell == nullptr) return 0;
  const int index = static_cast<int>(cells.size());
  cells.push_back({cell->centre, cell->mass, cell->width});
  const int first_child = flatten(cell->first_child, cells);
  const int sibling = flatten(cell->sibling, cells);
  cells[index].first_child = first_child;
  cells[index].sibling = sibling;
  return index;
}

void attract_through_copies(example::Job& job, std::vector<Body>& bodies, double scale) {
  std::pmr::monotonic_buffer_resource memory;
  const Cell* root = build(bodies, std::pmr::polymorphic_allocator<Cell>(&memory));
  std::vector<FlatCell> all;
  std::vector<int> starts(job.ranks + 1);
  job.communicate([&] {
    std::vector<FlatCell> own;
    flatten(root, own);
    const int count = static_cast<int>(own.size());
    std::vector<int> counts(job.ranks);
    MPI_Allgather(&count, 1, MPI_INT, counts.data(), 1, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < job.ranks; ++rank) starts[rank + 1] = starts[rank] + counts[rank];
    all.resize(starts.back());
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(sizeof(FlatCell), MPI_BYTE, &type);
    MPI_Type_commit(&type);
    MPI_Allgatherv(own.data(), count, type, all.data(), counts.data(), starts.data(), type, MPI_COMM_WORLD);
    MPI_Type_free(&type);
  });
  for (int rank = 0; rank < job.ranks; ++rank) {
    const FlatCell* cells = &all[starts[rank]];
    for (Body& body : bodies) attract(body, *cells, scale, [&](int index) -> const FlatCell& { return cells[index]; });
  }
}

void simulate(example::Job& job) {
  const auto count = static_cast<std::size_t>(job.number(0, 20'000, 1, 1e8));
  const int steps = static_cast<int>(job.number(1, 10, 1, 1e9));
  const bool flattens = job.number(2, 0, 0, 1) != 0;
  std::mt19937 random(job.rank);
  std::normal_distribution<double> normal;
  std::vector<Body> bodies(count);
  for (Body& body : bodies) body.place = {normal(random) + 6.0 * job.rank, normal(random), normal(random)};

  const tutti::Space space(MPI_COMM_WORLD, flattens ? 0 : (4 * count + 100) * sizeof(Cell));
  constexpr double step_time = 0.01;
  job.start_clock();
  for (int step = 0; step < steps; ++step) {
    const double scale = step_time / static_cast<double>(count);
    flattens ? attract_through_copies(job, bodies, scale) : attract_through_regions(job, space, bodies, scale);
    for (Body& body : bodies) {
      for (int axis = 0; axis < 3; ++axis) body.place[axis] += step_time * body.velocity[axis];
    }
  }
  double energy = 0;
  for (const Body& body : bodies) {
    for (const double speed : body.velocity) energy += speed * speed / 2;
  }
  job.report(energy);
}

}  // namespace

int main(int argc, char** argv) {
  example::Job job(argc, argv, "barnes_hut [BODIES OF EACH RANK [STEPS [FLATTEN: 0 or 1]]]");
  try {
    simulate(job);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}
