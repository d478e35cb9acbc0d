#if defined(__x86_64__)

#define HWY_BASELINE_TARGETS HWY_AVX3
#include "kernels/reduce_vector.hpp"

namespace tutti::reduction {

constinit const KernelTable avx512_kernels = make_kernel_table<HWY_NAMESPACE::VectorKernels>();

}  // namespace tutti::reduction

#endif
