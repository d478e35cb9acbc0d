#include "bench/device_array.hpp"

#include <mpi.h>

#include <filesystem>

#include "base/error.hpp"
#include "gpu/gpus.hpp"
#include "native/lookup.hpp"

namespace tutti::tools {

gpu::Gpu& take_gpu() {
  MPI_Comm node = MPI_COMM_NULL;
  int turn = 0;
  TUTTI_NATIVE(Comm_split_type)(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &turn);
  TUTTI_NATIVE(Comm_free)(&node);
  std::string reason;
  static const auto gpus = gpu::Gpus::load(std::filesystem::read_symlink("/proc/self/exe").parent_path(), reason);
  if (!gpus) throw Error("there is no GPU to use: " + reason);
  return gpus->start(turn);
}

DeviceArray::DeviceArray(gpu::Gpu& gpu, std::size_t elements)
    : gpu_(gpu),
      bytes_(elements * sizeof(float)),
      device_(gpu.on_device.take(bytes_)),
      pinned_(gpu.pinned.take(bytes_)) {}

void DeviceArray::copy(const gpu::Block& to, const gpu::Block& from) const {
  gpu_.copy(gpu::End::in(to), gpu::End::in(from), {0, bytes_});
  gpu_.finish();
}

void DeviceArray::write(std::span<const float> values) const {
  std::ranges::copy(values, pinned());
  from_pinned();
}

void DeviceArray::read(std::span<float> values) const {
  to_pinned();
  std::copy_n(pinned(), values.size(), values.begin());
}

}  // namespace tutti::tools
