#include "support/ranks.hpp"

#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <random>
#include <thread>

#include "coll/select/algorithms.hpp"

namespace tutti::test {
namespace {

/// Memory through which threads or forked processes exchange values.
class SharedPage {
 public:
  explicit SharedPage(int ranks)
      : page_(static_cast<Page*>(
            mmap(nullptr, sizeof(Page), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))) {
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_barrier_init(&page_->barrier, &attributes, ranks);
  }
  SharedPage(const SharedPage&) = delete;
  SharedPage& operator=(const SharedPage&) = delete;
  ~SharedPage() { munmap(page_, sizeof(Page)); }

  void exchange(const Bootstrap& group, const void* mine, void* all, std::size_t bytes) {
    const int ranks = group.size();
    std::memcpy(page_->values + group.rank() * bytes, mine, bytes);
    const int everyone = (page_->arrivals++ / ranks + 1) * ranks;
    for (; group.meanwhile && page_->arrivals < everyone; std::this_thread::yield()) group.meanwhile();
    pthread_barrier_wait(&page_->barrier);
    std::memcpy(all, page_->values, ranks * bytes);
    pthread_barrier_wait(&page_->barrier);
  }

 private:
  struct Page {
    pthread_barrier_t barrier;
    std::atomic<int> arrivals;
    std::byte values[mib];
  };
  Page* page_;
};

class PageBootstrap final : public Bootstrap {
 public:
  PageBootstrap(SharedPage& shared, int rank, int ranks) : Bootstrap(rank, ranks), shared_(shared) {}

 private:
  void broadcast_bytes(void* data, std::size_t bytes) override {
    std::vector<std::byte> all(bytes * size());
    allgather_bytes(data, all.data(), bytes);
    std::memcpy(data, all.data(), bytes);
  }
  void allgather_bytes(const void* mine, void* all, std::size_t bytes) override {
    shared_.exchange(*this, mine, all, bytes);
  }
  SharedPage& shared_;
};

}  // namespace

void run_threads(int ranks, const std::function<void(Bootstrap&)>& body) {
  SharedPage shared(ranks);
  std::vector<std::jthread> threads;
  threads.reserve(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    threads.emplace_back([&, rank] {
      PageBootstrap group(shared, rank, ranks);
      body(group);
    });
  }
}

void run_processes(int ranks, const std::function<void(Bootstrap&)>& body) {
  SharedPage shared(ranks);
  std::vector<pid_t> children;
  std::fflush(nullptr);
  for (int rank = 0; rank < ranks; ++rank) {
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      PageBootstrap group(shared, rank, ranks);
      EXPECT_NO_THROW(body(group));
      std::fflush(nullptr);
      _exit(::testing::Test::HasFailure() ? 1 : 0);
    }
    children.push_back(child);
  }
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
}

std::vector<Place> scattered_places(int ranks, std::uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<Place> places(ranks);
  for (Place& place : places) {
    const auto cache = static_cast<std::int16_t>(random() % (1 + random() % 12));
    const auto socket = static_cast<std::int16_t>(cache / 5);
    if (cache != 3) place.domains = {socket, socket, cache};
  }
  return places;
}

Heap* common_heap() {
  static Heap* const heap = Heap::create(Heap::allowed_capacity_bytes());
  return heap;
}

NodePosition join_node(Bootstrap& job, const Settings& settings, const OfferedHeap& heap, HandoverRoutes routes) {
  NodeMap node_map(job, heap, routes);
  meet(job);
  node_map.close(settings);
  NodePosition position = node_map.take_position(settings, nullptr);
  meet(job);
  return position;
}

std::shared_ptr<const Arena> make_arena(int ranks, std::size_t rows) {
  constexpr std::size_t offset = 64 * kib;
  return std::make_shared<Arena>(Segment::create(offset).extend(Arena::bytes_for(ranks, rows)), offset, ranks, rows,
                                 LazyMapping::Addresses::reserved);
}

ThreadNode::ThreadNode(const NodeShape& shape) : table_offsets_(shape.ranks) {
  // Two ranks spin, and more yield, whatever the machine.
  const bool yields = shape.ranks > 2;
  const std::vector<PeerMemory> memory(shape.ranks, {.process = getpid()});
  position_ = {
      .size = shape.ranks,
      .arena = make_arena(shape.ranks, shape.segments_per_rank),
      .oversubscribed = yields && shape.places.empty(),
      .yields = yields,
      .lines_migrate = shape.lines_migrate,
      .places = shape.places,
      .peers = std::make_shared<Peers>(Peers{shape.heaps, shape.cma, {0, shape.heaps ? SIZE_MAX : 0}, memory})};
  position_.places.resize(shape.ranks);
  if (shape.heap == nullptr) return;
  position_.heap = shape.heap;
  const AddressRange range{reinterpret_cast<std::uintptr_t>(shape.heap->base()), shape.heap->capacity_bytes()};
  position_.peers = std::make_shared<Peers>(Peers{true, shape.cma, range, memory});
}

std::unique_ptr<Rendezvous> ThreadNode::open_rendezvous(int rank, bool lines_migrate, bool has_fast_string_copies) {
  NodeView::TableOffsets offsets;
  for (auto& offset : table_offsets_) offsets.push_back(&offset);
  return std::make_unique<Rendezvous>(
      SharedHeaps(position_.heap, position_.peers),
      Rendezvous::Options{rank, offsets, "auto", false, lines_migrate, true, has_fast_string_copies});
}

DescriptorTable& ThreadNode::descriptor_table(int rank) const {
  return *SharedHeaps(position_.heap, position_.peers).object_at<DescriptorTable>(rank, table_offsets_[rank].get());
}

NodePosition ThreadNode::position(int rank) const {
  NodePosition position = position_;
  position.rank = rank;
  return position;
}

void run_engines(const NodeShape& shape, const Settings& settings,
                 const std::function<void(Engine&, Bootstrap&)>& body) {
  const ThreadNode node(shape);
  run_threads(shape.ranks, [&](Bootstrap& group) {
    Engine engine(settings, node.position(group.rank()), nullptr);
    body(engine, group);
  });
}

std::uint64_t calls_of(Engine& engine, Collective collective, std::string_view algorithm) {
  return engine.calls()[&find_algorithm(collective, algorithm) - algorithm_table().data()];
}

}  // namespace tutti::test
