#if defined(__aarch64__)

#define HWY_BASELINE_TARGETS HWY_NEON
#include "kernels/copy_vector.hpp"
#include "kernels/reduce_vector.hpp"

namespace tutti::reduction {

constinit const KernelTable neon_kernels = make_kernel_table<HWY_NAMESPACE::VectorKernels>();

}  // namespace tutti::reduction

constinit const tutti::CopyKernels tutti::neon_copies = tutti::HWY_NAMESPACE::vector_copies;

#endif
