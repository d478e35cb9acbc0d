// Usage: collective_io FILE [independent]
// Writes interleaved blocks with MPI-IO's collectives, whose ranks then exchange large messages, and reads them back.
// A file's request is also completed in one list with a nonblocking collective.

#include <stdlib.h>

#include "job.h"

enum { block = 3000, blocks = 200, count = block * blocks };
static int data[count];

static void fill(int round) {
  for (int i = 0; i < count; ++i)
    data[i] = round + (i / block * size_of(MPI_COMM_WORLD) + rank_in(MPI_COMM_WORLD)) * block + i % block;
}

/// Ends both requests with the call of this number.
static void complete(MPI_Request* pair, int call) {
  MPI_Status statuses[2];
  int indices[2];
  for (int flag = 0; pair[0] != MPI_REQUEST_NULL || pair[1] != MPI_REQUEST_NULL;) {
    if (call == 1) MPI_Waitall(2, pair, statuses);
    if (call == 2) MPI_Waitany(2, pair, indices, statuses);
    if (call == 3) MPI_Waitsome(2, pair, &flag, indices, statuses);
  }
}

static long count_wrong_in(const char* path, int round) {
  FILE* stream = fopen(path, "rb");
  long wrong = (long)count * size_of(MPI_COMM_WORLD);
  for (int i = 0, value = 0; fread(&value, sizeof value, 1, stream) == 1; ++i) wrong -= value == round + i;
  fclose(stream);
  return wrong;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Datatype view;
  MPI_Type_vector(blocks, block, block * size_of(MPI_COMM_WORLD), MPI_INT, &view);
  MPI_Type_commit(&view);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  long wrong = 0;
  for (int round = 0; round < 4; ++round) {
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, argv[1], MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, (MPI_Offset)sizeof(int) * block * rank_in(MPI_COMM_WORLD), MPI_INT, view, "native",
                      MPI_INFO_NULL);
    fill(round);
    if (round == 0) {
      MPI_File_write_all(file, data, count, MPI_INT, MPI_STATUS_IGNORE);
    } else {
      MPI_Request pair[2];
      MPI_Ibarrier(MPI_COMM_WORLD, &pair[0]);
      (argc > 2 ? MPI_File_iwrite : MPI_File_iwrite_all)(file, data, count, MPI_INT, &pair[1]);
      complete(pair, round);
    }
    static int back[count];
    MPI_File_read_at_all(file, 0, back, count, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; ++i) wrong += back[i] != data[i];
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    wrong += count_wrong_in(argv[1], round);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  printf("%ld wrong\n", wrong);
  MPI_Type_free(&view);
  return MPI_Finalize();
}
