// Refers to large-count collectives weakly and uses them if they are there, as mpi4py's wheels do.

#include <stdlib.h>

#include "job.h"

// NOLINTBEGIN(readability-identifier-naming)
__attribute__((weak)) int MPI_Allreduce_c(const void*, void*, MPI_Count, MPI_Datatype, MPI_Op, MPI_Comm);
__attribute__((weak)) int MPI_Gatherv_c(const void*, MPI_Count, MPI_Datatype, void*, const MPI_Count*, const MPI_Aint*,
                                        MPI_Datatype, int, MPI_Comm);
__attribute__((weak)) int MPI_Reduce_c(const void*, void*, MPI_Count, MPI_Datatype, MPI_Op, int, MPI_Comm);
// NOLINTEND(readability-identifier-naming)

int main(void) {
  MPI_Init(NULL, NULL);
  if (MPI_Allreduce_c == NULL) return MPI_Finalize();
  const int rank = rank_in(MPI_COMM_WORLD);
  const int term = 10 + rank;
  int sum = 0;
  MPI_Allreduce_c(&term, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  const MPI_Count counts[] = {1, 1};
  const MPI_Aint offsets[] = {2, 0};
  int terms[3] = {0};
  // Only the root's arrays are significant.
  const void* volatile garbage = (const void*)8;  // NOLINT(performance-no-int-to-ptr)
  MPI_Gatherv_c(&term, 1, MPI_INT, terms, rank == 0 ? counts : garbage, rank == 0 ? offsets : garbage, MPI_INT, 0,
                MPI_COMM_WORLD);

  // A buffer that is not significant may be anything.
  int again = 0;
  MPI_Reduce_c(&term, rank == 0 ? &again : MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  if (rank == 0 && again != sum) abort();

  if (rank == 0) printf("%d: %d %d %d\n", sum, terms[0], terms[1], terms[2]);
  MPI_Finalize();
  return 0;
}
