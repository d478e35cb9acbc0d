#if defined(__aarch64__)

#define HWY_BASELINE_TARGETS HWY_NEON
#include "kernels/reduce_vector.hpp"

namespace tutti::reduction {

constinit const KernelTable neon_kernels = make_kernel_table<HWY_NAMESPACE::VectorKernels>();

}  // namespace tutti::reduction

#endif
