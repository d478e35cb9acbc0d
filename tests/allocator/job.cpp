// Uses memory from malloc and MPI_Alloc_mem on two ranks. It fails on a wrong result, and rank 0 prints which blocks
// were in a shared heap.
#include <mpi.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "placement.h"

extern "C" int host_memory_calls();

#define CHECK(condition) ((condition) ? void() : (std::fprintf(stderr, "failed: %s\n", #condition), std::exit(1)))

namespace {

constexpr int count = 1 << 18;
constexpr MPI_Aint bytes = count * sizeof(int);
int rank = 0;

bool holds(const int* block, int value) { return std::count(block, block + count, value) == count; }

int* allocate(MPI_Aint size, MPI_Info info = MPI_INFO_NULL) {
  int* block = nullptr;
  CHECK(MPI_Alloc_mem(size, info, static_cast<void*>(&block)) == MPI_SUCCESS);
  return block;
}

void communicate(int* mine, int* theirs) {
  const int peer = 1 - rank;
  std::fill_n(mine, count, rank + 1);
  MPI_Sendrecv(mine, count, MPI_INT, peer, 0, theirs, count, MPI_INT, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(holds(theirs, peer + 1));
  MPI_Allreduce(mine, theirs, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  CHECK(holds(theirs, 3));

  MPI_Win window{};
  MPI_Win_create(theirs, bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_fence(0, window);
  MPI_Put(mine, count, MPI_INT, peer, 0, count, MPI_INT, window);
  MPI_Win_fence(0, window);
  CHECK(holds(theirs, peer + 1));
  MPI_Win_free(&window);
}

void fork_and_write(int* block) {
  std::fill_n(block, count, 5);
  const pid_t child = fork();
  if (child == 0) {
    const bool inherited = holds(block, 5);
    std::fill_n(block, count, 6);
    _exit(inherited && holds(std::vector<int>(count, 8).data(), 8) && holds(block, 6) ? 0 : 1);
  }
  std::fill_n(block, count, 7);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0 && holds(block, 7));
}

/// How many of the two calls reached the host.
int host_calls_for(MPI_Aint size, MPI_Info info) {
  const int before = host_memory_calls();
  CHECK(MPI_Free_mem(allocate(size, info)) == MPI_SUCCESS);
  return host_memory_calls() - before;
}

void leave_the_rest_to_the_host(bool has_heap) {
  MPI_Info info{};
  MPI_Info_create(&info);
  CHECK(host_calls_for(8, info) == (has_heap ? 0 : 2));
  MPI_Info_set(info, "colour", "red");
  CHECK(host_calls_for(bytes, info) == 2);
  MPI_Info_free(&info);

  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  void* block = nullptr;
  int error_class = 0;
  MPI_Error_class(MPI_Alloc_mem(-1, MPI_INFO_NULL, static_cast<void*>(&block)), &error_class);
  CHECK(error_class == MPI_ERR_ARG);
  for (MPI_Comm comm : {MPI_COMM_WORLD, MPI_COMM_SELF}) MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

/// Frees the block from inside MPI_Finalize.
void free_at_the_end(void* block) {
  int keyval = 0;
  const auto callback = [](MPI_Comm, int, void* value, void*) { return MPI_Free_mem(value); };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &keyval, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, keyval, block);
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<int> early(count);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  std::vector<int> late(count);
  int* lent = allocate(bytes);
  const bool has_heap = host_memory_calls() == 0;
  CHECK(in_shared_heap(lent) || !has_heap);

  for (int* block : {early.data(), lent}) {
    communicate(block, late.data());
    fork_and_write(block);
    communicate(late.data(), block);
  }
  leave_the_rest_to_the_host(has_heap);
  // Some of these pages go back to the system, and are then used again.
  const bool has_room = host_calls_for(200 * bytes, MPI_INFO_NULL) == 0;
  int* large = allocate(100 * bytes);
  communicate(large + 99 * count, lent);
  MPI_Free_mem(large);

  if (rank == 0) {
    std::printf("early=%d late=%d alloc_mem=%d large=%d\n", in_shared_heap(early.data()), in_shared_heap(late.data()),
                has_heap, has_room);
  }
  free_at_the_end(lent);
  const int before = host_memory_calls();
  MPI_Finalize();
  CHECK(host_memory_calls() == before + (has_heap ? 0 : 1));
}
