#if defined(__x86_64__)

#define HWY_BASELINE_TARGETS HWY_AVX3
#include "kernels/copy_vector.hpp"
#include "kernels/reduce_vector.hpp"

namespace tutti::reduction {

constinit const KernelTable avx512_kernels = make_kernel_table<HWY_NAMESPACE::VectorKernels>();

}  // namespace tutti::reduction

constinit const tutti::CopyKernels tutti::avx512_copies = tutti::HWY_NAMESPACE::vector_copies;

#endif
