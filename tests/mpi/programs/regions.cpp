// Uses <tutti/regions.h> as the first argument says. The second is the number of random steps.
#include <sys/mman.h>
#include <sys/resource.h>

#include <array>
#include <cstring>
#include <thread>
#include <tutti/regions.hpp>

#include "cases.hpp"
#include "regions/random_program.hpp"

namespace {

using namespace tutti;

constexpr std::size_t mebibyte = 1 << 20;
int steps = 0;

int me() { return rank_in(MPI_COMM_WORLD); }
int ranks() { return size_of(MPI_COMM_WORLD); }

template <class T>
T from(int root, T value) {
  MPI_Bcast(&value, sizeof(T), MPI_BYTE, root, MPI_COMM_WORLD);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

template <class T>
std::vector<T> from_all(const std::vector<T>& own) {
  std::vector<T> all;
  for (int root = 0; root < ranks(); ++root) {
    std::vector<T> part = own;
    part.resize(from(root, own.size()));
    MPI_Bcast(part.data(), static_cast<int>(part.size() * sizeof(T)), MPI_BYTE, root, MPI_COMM_WORLD);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

struct Calls {
  tutti_region create() const {
    tutti_region region = 0;
    EXPECT(tutti_region_create(space, &region) == MPI_SUCCESS);
    return region;
  }
  std::uint64_t allocate(tutti_region region, std::size_t bytes) const {
    void* pointer = nullptr;
    EXPECT(tutti_region_alloc(space, region, bytes, &pointer) == MPI_SUCCESS);
    return reinterpret_cast<std::uintptr_t>(pointer);
  }
  static void* resolve(std::uint64_t address) { return reinterpret_cast<void*>(address); }
  bool acquire(tutti_region region, bool writes) const {
    const int code = tutti_region_acquire(space, region, writes ? TUTTI_WRITE : TUTTI_READ);
    EXPECT(code == MPI_SUCCESS || code == MPI_ERR_ARG);
    return code == MPI_SUCCESS;
  }
  void release(tutti_region region) const { EXPECT(tutti_region_release(space, region) == MPI_SUCCESS); }
  void destroy(tutti_region region) const { EXPECT(tutti_region_destroy(space, region) == MPI_SUCCESS); }

  tutti_space space;
};

void random_programs(int threads) {
  const Space space(MPI_COMM_WORLD, 16 * mebibyte);
  const Calls calls{space};
  std::vector<test::RandomRegionProgram<const Calls>> programs;
  programs.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) programs.emplace_back(calls, steps + 100 * thread + me());
  for (int round = 0; round < 3; ++round) {
    const std::vector<test::SharedRegion> all = from_all(std::vector{programs[0].create()});
    const auto work = [&](int thread) {
      for (int step = 0; step < steps / 3; ++step) programs[thread].step(all);
    };
    std::vector<std::jthread> others;
    for (int thread = 1; thread < threads; ++thread) others.emplace_back(work, thread);
    work(0);
    calls.destroy(all[(me() + round) % ranks()].region);
  }
  std::vector<test::RegionEvent> events;
  for (const auto& program : programs) events.insert(events.end(), program.log.begin(), program.log.end());
  EXPECT(test::difference_from_serial_model(from_all(events)).empty());
  calls.allocate(calls.create(), 16 * mebibyte);
}

/// They are left to MPI_Finalize.
void make_spaces_in_threads() {
  std::array<MPI_Comm, 2> comms{};
  for (MPI_Comm& comm : comms) MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  const auto make = [](MPI_Comm comm) {
    tutti_space space = nullptr;
    for (int count = 0; count < 10; ++count) EXPECT(tutti_space_create(comm, 1, &space) == MPI_SUCCESS);
  };
  const std::jthread other(make, comms[1]);
  make(comms[0]);
}

void containers() {
  using Row = std::vector<double, RegionAllocator<double>>;
  using Table = std::map<int, Row, std::less<>, RegionAllocator<std::pair<const int, Row>>>;
  struct alignas(256) Aligned {
    int value;
  };
  const Space space(MPI_COMM_WORLD, 8 * mebibyte);
  EXPECT(from<tutti_space>(0, space) == space);
  tutti_region region = 0;
  Table* table = nullptr;
  if (me() == 0) {
    const WriteGuard guard(space);
    region = guard.region();
    table = guard.make<Table>(guard.allocator());
    EXPECT(reinterpret_cast<std::uintptr_t>(guard.make<Aligned>()) % alignof(Aligned) == 0);
  }
  region = from(0, region);
  table = from(0, table);
  for (int key = me(); key < 40; key += ranks()) {
    const WriteGuard guard(space, region);
    Row& row = table->try_emplace(key, guard.allocator()).first->second;
    for (int index = 0; index < 100 * key; ++index) row.push_back(key + index);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  {
    const ReadGuard guard(space, region);
    EXPECT(table->size() == 40);
    for (const auto& [key, row] : *table)
      EXPECT(std::ssize(row) == 100 * key && (key == 0 || row.back() == 101 * key - 1));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (me() == ranks() - 1) WriteGuard(space, region).destroy();
  MPI_Barrier(MPI_COMM_WORLD);
  int code = MPI_SUCCESS;
  try {
    const ReadGuard guard(space, region);
  } catch (const MpiError& error) {
    code = error.code;
  }
  EXPECT(code == MPI_ERR_ARG);
  try {
    const Space left(MPI_COMM_WORLD, 1);
    WriteGuard(left).make<std::array<char, mebibyte>>();
  } catch (const std::bad_alloc&) {
    code = MPI_ERR_NO_MEM;
  }
  EXPECT(code == MPI_ERR_NO_MEM);
}

void mistakes() {
  tutti_space space = nullptr;
  EXPECT(tutti_space_create(MPI_COMM_NULL, 1, &space) == MPI_ERR_COMM);
  EXPECT(tutti_space_create(MPI_COMM_WORLD, 1, me() == 1 ? nullptr : &space) == MPI_ERR_ARG);
  EXPECT(tutti_space_create(MPI_COMM_WORLD, me() == 1 ? SIZE_MAX : 1, &space) == MPI_ERR_NO_MEM);
  EXPECT(tutti_space_free(&space) == MPI_ERR_ARG);
  EXPECT(tutti_space_create(MPI_COMM_WORLD, mebibyte, &space) == MPI_SUCCESS);
  const Calls calls{space};
  const tutti_region own = calls.create();
  auto* text = static_cast<char*>(Calls::resolve(calls.allocate(own, 5)));
  std::memcpy(text, "kept", 5);
  void* pointer = nullptr;
  for (const std::size_t bytes : {2 * mebibyte, SIZE_MAX})
    EXPECT(tutti_region_alloc(space, own, bytes, &pointer) == MPI_ERR_NO_MEM);
  EXPECT(calls.allocate(own, 0) != calls.allocate(own, 0));
  EXPECT(tutti_region_acquire(space, own, TUTTI_READ) == MPI_ERR_RMA_SYNC);
  EXPECT(tutti_region_acquire(space, own, 0) == MPI_ERR_ARG);
  for (const tutti_region made_up : {tutti_region{0}, own + 1, own + (tutti_region{2} << 32), ~tutti_region{0}}) {
    EXPECT(tutti_region_acquire(space, made_up, TUTTI_WRITE) == MPI_ERR_ARG);
    EXPECT(tutti_region_alloc(space, made_up, 1, &pointer) == MPI_ERR_ARG);
    EXPECT(tutti_region_release(space, made_up) == MPI_ERR_ARG);
    EXPECT(tutti_region_destroy(space, made_up) == MPI_ERR_ARG);
  }
  const tutti_region first = from(0, own);
  if (me() != 0) EXPECT(tutti_region_alloc(space, first, 1, &pointer) == MPI_ERR_RMA_SYNC);
  calls.release(own);
  EXPECT(tutti_region_release(space, own) == MPI_ERR_RMA_SYNC);
  text = from(0, text);
  EXPECT(calls.acquire(first, false));
  EXPECT(tutti_region_alloc(space, first, 1, &pointer) == MPI_ERR_RMA_SYNC);
  EXPECT(tutti_region_destroy(space, first) == MPI_ERR_RMA_SYNC);
  EXPECT(std::strcmp(text, "kept") == 0);
  MPI_Barrier(MPI_COMM_WORLD);
  // The others' holds end as they free the space.
  if (me() == 1) calls.release(first), calls.destroy(first);
  EXPECT(tutti_space_free(&space) == MPI_SUCCESS && space == nullptr);
  EXPECT(tutti_region_release(space, own) == MPI_ERR_ARG);

  // This one is left to MPI_Finalize.
  EXPECT(tutti_space_create(MPI_COMM_WORLD, mebibyte, &space) == MPI_SUCCESS);
  const tutti_region left = from(0, Calls{space}.create());
  if (me() != 0) EXPECT(Calls{space}.acquire(left, true));
}

void addresses() {
  tutti_space space = nullptr;
  rlimit limit{};
  getrlimit(RLIMIT_AS, &limit);
  const rlimit lower{std::size_t{64} << 30, limit.rlim_max};
  if (me() == 1) setrlimit(RLIMIT_AS, &lower);
  EXPECT(tutti_space_create(MPI_COMM_WORLD, std::size_t{64} << 30, &space) == MPI_ERR_NO_MEM);
  setrlimit(RLIMIT_AS, &limit);

  EXPECT(tutti_space_create(MPI_COMM_WORLD, std::size_t{64} << 30, &space) == MPI_SUCCESS);
  void* place = space;
  tutti_space_free(&space);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  if (me() == 1) EXPECT(mmap(place, mebibyte, PROT_NONE, flags, -1, 0) == place);
  EXPECT(tutti_space_create(MPI_COMM_WORLD, std::size_t{64} << 30, &space) == MPI_SUCCESS);
  EXPECT(space != place && from(0, space) == space);
  tutti_space_free(&space);
}

}  // namespace

int main(int argc, char** argv) {
  steps = std::atoi(argv[2]);
  tutti_space early = nullptr;
  if (tutti_space_create(MPI_COMM_WORLD, 1, &early) != MPI_ERR_COMM) return 1;
  return run_case(argc, argv,
                  {{"random", [] { random_programs(1); }},
                   {"threads", [] { random_programs(3), make_spaces_in_threads(); }},
                   {"containers", containers},
                   {"mistakes", mistakes},
                   {"addresses", addresses}});
}
