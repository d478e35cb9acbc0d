// One real rank, to which a stand-in under Tutti shows a job of many, with 128 on each other node. It starts, and then
// makes a communicator and broadcasts on it, which forms its team. Messages go nowhere.
// usage: large_job RANKS
// prints: HEAP_BYTES_OF_THE_COMMUNICATOR BYTES_GATHERED RANKS_TRANSLATED MILLISECONDS_OF_THE_COMMUNICATOR
#include <malloc.h>
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/below_tutti.h"

namespace {

constexpr int ranks_per_node = 128;
int job_size = 0;
long gathered_bytes = 0;
long translated_ranks = 0;

decltype(&MPI_Init) real_init;
decltype(&MPI_Iallgather) real_iallgather;
decltype(&MPI_Isend) real_isend;
decltype(&MPI_Comm_group) real_comm_group;
MPI_Group job_group = MPI_GROUP_NULL;

int comm_size(MPI_Comm comm, int* size) { return *size = comm == MPI_COMM_SELF ? 1 : job_size, MPI_SUCCESS; }
int comm_group(MPI_Comm /*comm*/, MPI_Group* group) {
  const int code = real_comm_group(MPI_COMM_WORLD, group);
  job_group = *group;
  return code;
}
int group_size(MPI_Group group, int* size) { return *size = group == job_group ? job_size : 1, MPI_SUCCESS; }

int translate_ranks(MPI_Group /*from*/, int count, const int* ranks, MPI_Group /*to*/, int* translated) {
  translated_ranks += count;
  std::memcpy(translated, ranks, count * sizeof(int));
  return MPI_SUCCESS;
}

/// Tutti's only allgather starts each rank's entry with the first rank of its node, and its own.
int iallgather(const void* own, int bytes, MPI_Datatype type, void* all, int room, MPI_Datatype, MPI_Comm comm,
               MPI_Request* request) {
  gathered_bytes += static_cast<long>(bytes) * job_size;
  for (int rank = 1; rank < job_size; ++rank) {
    char* entry = static_cast<char*>(all) + static_cast<long>(rank) * bytes;
    const int identity[] = {1 + (rank - 1) / ranks_per_node * ranks_per_node, rank};
    std::memcpy(entry, own, bytes);
    std::memcpy(entry, identity, sizeof identity);
  }
  return real_iallgather(own, bytes, type, all, room, type, comm, request);
}

int isend(const void* data, int count, MPI_Datatype type, int /*peer*/, int tag, MPI_Comm comm, MPI_Request* request) {
  return real_isend(data, count, type, MPI_PROC_NULL, tag, comm, request);
}

template <class Function>
Function* stand_in(const char* name, Function* replacement) {
  return reinterpret_cast<Function*>(replace_in("/libtutti-mpich.so", name, reinterpret_cast<void*>(replacement)));
}

/// By now the binding has its pointers to the MPI's functions.
int init(int* argc, char*** argv) {
  stand_in("PMPI_Comm_size", comm_size);
  stand_in("PMPI_Group_size", group_size);
  stand_in("PMPI_Group_translate_ranks", translate_ranks);
  real_comm_group = stand_in("PMPI_Comm_group", comm_group);
  real_iallgather = stand_in("PMPI_Iallgather", iallgather);
  real_isend = stand_in("PMPI_Isend", isend);
  return real_init(argc, argv);
}

long heap_bytes() { return static_cast<long>(mallinfo2().uordblks + mallinfo2().hblkhd); }

}  // namespace

/// For callgrind.
extern "C" [[gnu::noinline]] void counted(bool starts) {
  if (starts) return void(MPI_Init(nullptr, nullptr));
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &comm);
  char byte = 0;
  MPI_Bcast(&byte, 1, MPI_CHAR, 0, comm);
}

int main(int /*argc*/, char** argv) {
  job_size = std::atoi(argv[1]);
  *reinterpret_cast<void**>(&real_init) = replace_native("PMPI_Init", reinterpret_cast<void*>(init));
  counted(true);
  // The first communicator also builds the engine.
  counted(false);
  gathered_bytes = translated_ranks = 0;
  const long before = heap_bytes();
  const double start = MPI_Wtime();
  counted(false);
  const double seconds = MPI_Wtime() - start;
  std::printf("%ld %ld %ld %g\n", heap_bytes() - before, gathered_bytes, translated_ranks, 1000 * seconds);
  MPI_Finalize();
}
