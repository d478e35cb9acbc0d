// The spy is a library linked between Tutti and the host. Tutti hands a call that it does not serve to the next MPI_
// symbol, and uses PMPI_ for its own traffic, so the spy sees exactly the collectives that fall back.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/// How many blocking collectives of this process have reached the host since the last time it asked.
long spy_take_host_calls(void);

#ifdef __cplusplus
}
#endif
