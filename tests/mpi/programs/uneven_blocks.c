// Blocks that are long for a rank's two neighbours, and short or empty for the others. It checks each result.
#include <stdlib.h>

#include "job.h"

enum { long_count = 5000 };

static int count_between(int one, int other, int size) {
  const int distance = abs(one - other);
  return distance == 1 || distance == size - 1 ? long_count : (one + other) % 3;
}

static int word(int from, int to, int index) { return (from * 100 + to) * long_count + index; }

static void expect_block(const int* block, int from, int to, int count) {
  for (int index = 0; index <= count; ++index) {
    if (block[index] == (index < count ? word(from, to, index) : -1)) continue;
    fprintf(stderr, "FAILED on rank %d: word %d from %d\n", to, index, from);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int rank = rank_in(MPI_COMM_WORLD);
  const int size = size_of(MPI_COMM_WORLD);
  enum { most_ranks = 100, pitch = long_count + 1 };
  static int out[most_ranks][pitch];
  static int in[most_ranks][pitch];
  int counts[most_ranks];
  int rooms[most_ranks];
  int starts[most_ranks];
  enum { plain, in_place, more_room, scatter };
  for (int form = plain; form <= scatter; ++form) {
    for (int peer = 0; peer < size; ++peer) {
      counts[peer] = count_between(rank, peer, size);
      rooms[peer] = form == more_room && counts[peer] > 0 ? pitch : counts[peer];
      starts[peer] = peer * pitch;
      for (int index = 0; index <= counts[peer]; ++index) {
        out[peer][index] = word(rank, peer, index);
        in[peer][index] = form == in_place && index < counts[peer] ? out[peer][index] : -1;
      }
    }
    if (form == scatter) {
      MPI_Scatterv(out, counts, starts, MPI_INT, in[0], counts[0], MPI_INT, 0, MPI_COMM_WORLD);
    } else {
      MPI_Alltoallv(form == in_place ? MPI_IN_PLACE : out, counts, starts, MPI_INT, in, rooms, starts, MPI_INT,
                    MPI_COMM_WORLD);
    }
    for (int peer = 0; peer < (form == scatter ? 1 : size); ++peer) expect_block(in[peer], peer, rank, counts[peer]);
  }
  MPI_Finalize();
  return 0;
}
