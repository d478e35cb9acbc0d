// Usage: spawn COMMAND ARGUMENT...
// Spawns one process, which must run this program again, and sums with it. Prints on each parent how many of the sums
// with the child went to the host, and how many among the parents alone.

#include "job.h"
#include "mpi/support/spy.h"

int main(int argc, char** argv) {
  MPI_Init(NULL, NULL);
  MPI_Comm bridge;
  MPI_Comm_get_parent(&bridge);
  const int is_child = bridge != MPI_COMM_NULL;
  if (!is_child) {
    if (argc < 2) MPI_Abort(MPI_COMM_WORLD, 2);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Comm_spawn(argv[1], argv + 2, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &bridge, MPI_ERRCODES_IGNORE) !=
        MPI_SUCCESS) {
      printf("the host cannot spawn\n");
      fflush(stdout);
      MPI_Finalize();
      return 0;
    }
  }
  MPI_Comm merged;
  MPI_Intercomm_merge(bridge, is_child, &merged);
  check_sum(merged, 1);
  check_sum(merged, 2);
  const long with_child = spy_take_host_calls();
  check_sum(MPI_COMM_WORLD, 3);
  if (!is_child) printf("on the host: %ld with the child, %ld without\n", with_child, spy_take_host_calls());
  MPI_Comm_free(&merged);
  MPI_Comm_disconnect(&bridge);
  MPI_Finalize();
  return 0;
}
