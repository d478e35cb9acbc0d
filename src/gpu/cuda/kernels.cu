// The kernels' entry points. The plug-in carries them as one image, and finds them by name.

#include "gpu/kernels/move.hpp"
#include "gpu/kernels/reduce.hpp"

using namespace tutti::gpu;

namespace {

struct GlobalMemory {
  template <class T>
  __host__ __device__ static T load(Address address) {
    return *reinterpret_cast<const T*>(address);
  }

  template <class T>
  __host__ __device__ static void store(Address address, const T& value) {
    *reinterpret_cast<T*>(address) = value;
  }
};

__device__ Worker this_worker() { return {threadIdx.x, blockIdx.y, gridDim.y}; }

}  // namespace

// Blocks start in the order of x, which interleaves the moves, so those to different peers keep all links busy.
extern "C" __global__ __launch_bounds__(Worker::per_block) void tutti_move(const __grid_constant__ Moves moves) {
  run_move<GlobalMemory>(moves.list[blockIdx.x], this_worker());
}

extern "C" __global__ __launch_bounds__(Worker::per_block) void tutti_fold(const __grid_constant__ Reduce reduce) {
  run_reduce<GlobalMemory>(reduce, this_worker());
}
