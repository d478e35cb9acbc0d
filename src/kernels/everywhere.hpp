#pragma once

/// Marks a function that runs on CPUs and on GPUs.
#ifdef __CUDACC__
#define TUTTI_EVERYWHERE __host__ __device__
#else
#define TUTTI_EVERYWHERE
#endif
