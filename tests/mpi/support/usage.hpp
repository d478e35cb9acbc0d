#pragma once

namespace tutti::mpi_test {

/// What this process holds.
struct Usage {
  long maps = 0;
  long descriptors = 0;
  long heap_bytes = 0;
  long resident_bytes = 0;
  long tuttis_shared_bytes = 0;  ///< the resident part of all its segments and heaps
  long tuttis_mapped_bytes = 0;
  long arena_resident_bytes = 0;
  long arena_share_bytes = 0;           ///< with each page divided among its mappings, even those of one process
  long shared_heap_resident_bytes = 0;  ///< of all ranks' heaps, as far as this one has touched them
};

Usage measure_usage();

}  // namespace tutti::mpi_test
