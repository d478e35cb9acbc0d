// The spy is a library that counts the calls which Tutti passes on to the MPI, but not Tutti's own traffic.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// How many collectives of this process have reached the MPI since the last time it asked.
long spy_take_host_calls(void);

/// The same for the common sends and receives.
long spy_take_host_messages(void);

/// The MPI's own barrier on MPI_COMM_WORLD, in which Tutti cannot work. It is not counted.
void spy_native_barrier(void);

#ifdef __cplusplus
}
#endif
