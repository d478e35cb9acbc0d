// All ranks use a session. Rank 1 then calls MPI_Init later than the others, by the argument's seconds.

#include <stdlib.h>
#include <unistd.h>

#include "job.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
int main(int argc, char** argv) {
  MPI_Session session;
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "first", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Group_free(&group);
  check_sum(comm, 1);
  if (rank_in(comm) == 1) sleep(atoi(argv[1]));
  MPI_Init(&argc, &argv);
  check_sum(MPI_COMM_WORLD, 2);
  MPI_Comm_free(&comm);
  MPI_Finalize();
  MPI_Session_finalize(&session);
  return fputs("ended\n", stdout) < 0;
}
#else
int main(void) { return puts("the host has no sessions") < 0; }
#endif
