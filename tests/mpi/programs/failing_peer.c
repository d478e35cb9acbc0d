// Prints how calls end on a communicator that Open MPI's extension for fault tolerance has failed.
// usage: failing_peer peer_dies | peer_revokes | all_revoke

#include <signal.h>
#include <string.h>

#include "job.h"

__attribute__((weak)) int MPIX_Comm_revoke(MPI_Comm);  // NOLINT(readability-identifier-naming)

static void show(const char* call, int code) {
  char text[MPI_MAX_ERROR_STRING] = "";
  int length = 0;
  MPI_Error_string(code, text, &length);
  printf("%s %.*s\n", call, (int)strcspn(text, ":"), text);
  fflush(stdout);
}

// Open MPI itself would hang in MPI_Sendrecv and in the wait for a nonblocking collective.
static void try_other_calls(MPI_Comm comm) {
  static char block[100000];
  const int peer = 1 - rank_in(comm);
  MPI_Comm child = MPI_COMM_NULL;
  show("neighbours", MPI_Neighbor_allgather(block, 1, MPI_BYTE, block + 1, 1, MPI_BYTE, comm));
  show("dup", MPI_Comm_dup(comm, &child));
  show("send", MPI_Send(block, sizeof block, MPI_BYTE, peer, 0, comm));
  show("recv", MPI_Recv(block, sizeof block, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE));
  show("probe", MPI_Probe(peer, 0, comm, MPI_STATUS_IGNORE));
}

int main(int count, char** arguments) {
  MPI_Init(&count, &arguments);
  const int peer_dies = strcmp(arguments[1], "peer_dies") == 0;
  MPI_Comm ring = MPI_COMM_NULL;
  MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){2}, (int[]){1}, 0, &ring);
  MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN);
  check_sum(ring, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  if (strcmp(arguments[1], "all_revoke") == 0) {
    MPIX_Comm_revoke(ring);
    show("barrier", MPI_Barrier(ring));
    try_other_calls(ring);
    check_sum(MPI_COMM_WORLD, 0);
  } else if (rank_in(ring) == 1) {
    show("barrier", MPI_Barrier(ring));
    // Open MPI often hangs in MPI_Finalize once a rank has died, also without Tutti.
    if (peer_dies) return 0;
  } else if (peer_dies) {
    raise(SIGKILL);
  } else {
    MPIX_Comm_revoke(ring);
  }
  MPI_Finalize();
  return 0;
}
