// Times allocation in a region beside malloc, and the handing over of a binary tree from rank 0 to rank 1, which walks
// it: in a region, or flattened, sent and rebuilt. Rank 1 prints the first and the median time of each, in ns and ms.
#include <cstdio>
#include <cstdlib>
#include <tutti/regions.hpp>
#include <vector>

#include "base/median.hpp"

namespace {

constexpr int nodes = 1'000'000;
constexpr int rounds = 7;

struct Node {
  Node* left;
  Node* right;
  long key;
  double value;
};

struct FlatNode {
  int left;
  int right;
  long key;
  double value;
};

template <class Allocate>
Node* build(long first, long last, Allocate allocate) {
  if (first == last) return nullptr;
  const long key = (first + last) / 2;
  Node* node = allocate();
  *node = {build(first, key, allocate), build(key + 1, last, allocate), key, 1};
  return node;
}

double sum(const Node* node) { return node != nullptr ? node->value + sum(node->left) + sum(node->right) : 0; }

void discard(Node* node) {
  if (node == nullptr) return;
  discard(node->left);
  discard(node->right);
  delete node;
}

int flatten(const Node* node, FlatNode* flat, int& count) {
  if (node == nullptr) return -1;
  const int index = count++;
  flat[index] = {flatten(node->left, flat, count), flatten(node->right, flat, count), node->key, node->value};
  return index;
}

Node* rebuild(const FlatNode* flat, int index) {
  if (index < 0) return nullptr;
  const FlatNode& node = flat[index];
  return new Node{rebuild(flat, node.left), rebuild(flat, node.right), node.key, node.value};
}

template <class Work>
double seconds_of(Work work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  work();
  return MPI_Wtime() - start;
}

void check(const Node* root) {
  if (sum(root) != nodes) MPI_Abort(MPI_COMM_WORLD, 1);
}

double hand_over_region(int rank, tutti_space space) {
  struct {
    tutti_region region;
    Node* root;
  } tree{};
  if (rank == 0) {
    tutti_region_create(space, &tree.region);
    tutti::RegionAllocator<Node> allocator(space, tree.region);
    tree.root = build(0, nodes, [&] { return allocator.allocate(1); });
  }
  const double seconds = seconds_of([&] {
    if (rank == 0) tutti_region_release(space, tree.region);
    MPI_Bcast(&tree, sizeof tree, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank != 1) return;
    const tutti::ReadGuard guard(space, tree.region);
    check(tree.root);
  });
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) tutti_region_destroy(space, tree.region);
  return seconds;
}

double hand_over_copy(int rank, std::vector<FlatNode>& flat) {
  Node* root = rank == 0 ? build(0, nodes, [] { return new Node; }) : nullptr;
  const double seconds = seconds_of([&] {
    if (int count = 0; rank == 0) flatten(root, flat.data(), count);
    MPI_Bcast(flat.data(), nodes * sizeof(FlatNode), MPI_BYTE, 0, MPI_COMM_WORLD);
    if (rank == 1) check(root = rebuild(flat.data(), 0));
  });
  discard(root);
  return seconds;
}

/// Each block is written to.
template <class Allocate>
double seconds_to_allocate(std::vector<void*>& blocks, Allocate allocate) {
  return seconds_of([&] {
    for (void*& block : blocks) *static_cast<volatile char*>(block = allocate()) = 1;
  });
}

void measure(int rank) {
  const tutti::Space space(MPI_COMM_WORLD, 2 * nodes * sizeof(Node));
  std::vector<FlatNode> flat(nodes);
  std::vector<void*> blocks(rank == 1 ? nodes : 0);
  std::vector<std::vector<double>> times(4);
  for (int round = 0; round < rounds; ++round) {
    tutti::WriteGuard guard(space);
    tutti::RegionAllocator<Node> allocator(guard.allocator());
    times[0].push_back(1e9 / nodes * seconds_to_allocate(blocks, [&] { return allocator.allocate(1); }));
    guard.destroy();
    times[1].push_back(1e9 / nodes * seconds_to_allocate(blocks, [] { return std::malloc(sizeof(Node)); }));
    for (void* block : blocks) std::free(block);
    times[2].push_back(1e3 * hand_over_region(rank, space));
    times[3].push_back(1e3 * hand_over_copy(rank, flat));
  }
  if (rank != 1) return;
  for (const std::vector<double>& each : times) std::printf("%g %g\n", each.front(), tutti::median(each));
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  try {
    measure(rank);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
