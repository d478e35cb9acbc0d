// Sums of one double for callgrind to count. Rank 0 comes late to each, so that it need not wait. They end
// before their first race.
#include <mpi.h>
#include <unistd.h>

__attribute__((noinline)) void counted(const double* input, double* sum) {
  MPI_Allreduce(input, sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const double input = 1;
  double sum = 0;
  for (int call = 0; call < 60; ++call) {
    if (rank == 0) usleep(3000);
    counted(&input, &sum);
  }
  MPI_Finalize();
  return sum != 2;
}
