/* Pointer structures that the ranks of a communicator share. See docs/regions.md.
 *
 * Each function returns MPI_SUCCESS or an MPI error class. */
#ifndef TUTTI_REGIONS_H
#define TUTTI_REGIONS_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Both have the same value on every rank, so they can be sent, or stored in a region. Neither is ever 0. */
typedef struct tutti_space_handle* tutti_space;
typedef uint64_t tutti_region;

enum { TUTTI_READ = 1, TUTTI_WRITE = 2 };

/* Collective. Each rank gives `bytes_per_rank` to the regions that it allocates in. */
int tutti_space_create(MPI_Comm comm, size_t bytes_per_rank, tutti_space* space);
/* Collective. It ends all regions, and sets `*space` to null. */
int tutti_space_free(tutti_space* space);

/* The calling thread then holds the region for writing. */
int tutti_region_create(tutti_space space, tutti_region* region);
/* For the thread that holds the region for writing. The memory is aligned as malloc's is, and is not cleared. */
int tutti_region_alloc(tutti_space space, tutti_region region, size_t bytes, void** pointer);
/* Waits for those that have asked earlier, unless all of them only read, as this thread does. */
int tutti_region_acquire(tutti_space space, tutti_region region, int mode);
int tutti_region_release(tutti_space space, tutti_region region);
/* Frees all of its memory. It waits as a writer does, unless the thread holds the region for writing already. */
int tutti_region_destroy(tutti_space space, tutti_region region);

#ifdef __cplusplus
}
#endif

#endif
