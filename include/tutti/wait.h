/* Waiting for requests with a time limit, or in an event loop. See docs/services.md. */
#ifndef TUTTI_WAIT_H
#define TUTTI_WAIT_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* MPI_Waitsome that sleeps, and sets `*outcount` to 0 if `seconds` pass first. A negative time is no limit. */
int tutti_waitsome(int incount, MPI_Request requests[], double seconds, int* outcount, int indices[],
                   MPI_Status* statuses);

/* For an event loop. After a tutti_waitsome with 0 seconds has found nothing, call it again once `*descriptor` is
 * readable or `*seconds` have passed. The descriptor stays the same, and is Tutti's to read and to close. */
int tutti_wait_descriptor(int* descriptor, double* seconds);

/* Tells Tutti from MPI_Init on that this program may cancel short sends. */
__attribute__((weak, visibility("default"))) char tutti_wait_is_included;

#ifdef __cplusplus
}
#endif

#endif
