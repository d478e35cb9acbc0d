#include "mpi/face/gpu/awareness.hpp"

#include <dlfcn.h>

#include "mpi/face/host.hpp"

namespace tutti::mpi {
namespace {

struct GpuKind {
  int number;                ///< for MPIX_GPU_query_support
  const char* functions[2];  ///< the names under which MPIs have a query for this kind alone
};

constexpr GpuKind cuda_kind{0, {"MPIX_Query_cuda_support"}};
constexpr GpuKind level_zero_kind{1, {"MPIX_Query_ze_support"}};
constexpr GpuKind rocm_kind{2, {"MPIX_Query_hip_support", "MPIX_Query_rocm_support"}};

template <class Pointer>
Pointer find_extension(const char* name) {
  void* address = name != nullptr ? host_variable(name) : nullptr;
  dlerror();  // the program must not find the text of a failed lookup of ours
  return reinterpret_cast<Pointer>(address);
}

bool host_takes(const GpuKind& kind) {
  auto ask_one = find_extension<int (*)()>(kind.functions[0]);
  if (ask_one == nullptr) ask_one = find_extension<int (*)()>(kind.functions[1]);
  // MPICH 3.4's MPIX_Query_cuda_support aborts on success.
  const auto ask = find_extension<int (*)(int, int*)>("MPIX_GPU_query_support");
  if (ask == nullptr) return ask_one != nullptr && ask_one() != 0;

  // It raises an error for a kind that it does not know, on one of these by its version.
  const MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
  MPI_Errhandler handlers[2] = {};
  for (int i = 0; i < 2; ++i) {
    host.Comm_get_errhandler(comms[i], &handlers[i]);
    host.Comm_set_errhandler(comms[i], errors_return());
  }
  int is_supported = 0;
  const int code = ask(kind.number, &is_supported);
  for (int i = 0; i < 2; ++i) {
    host.Comm_set_errhandler(comms[i], handlers[i]);
    host.Errhandler_free(&handlers[i]);
  }
  return code == MPI_SUCCESS && is_supported != 0;
}

}  // namespace

bool host_takes_cuda(const Settings& settings) {
  if (settings.gpu_aware != "auto") return settings.gpu_aware == "on";
  // Open MPI 4 answers by how it was built, even if that part is switched off.
  const auto* is_built = find_extension<const bool*>("opal_built_with_cuda_support");
  const auto* is_on = find_extension<const bool*>("opal_cuda_support");
  return host_takes(cuda_kind) && (is_built == nullptr || is_on == nullptr || !*is_built || *is_on);
}

std::string unrecognised_gpu_memory(const Settings& settings, bool has_cuda_plug_in) {
  if (settings.gpu_aware == "off") return "";
  if (host_takes(rocm_kind)) return "ROCm";
  if (host_takes(level_zero_kind)) return "Level Zero";
  return !has_cuda_plug_in && host_takes_cuda(settings) ? "CUDA" : "";
}

}  // namespace tutti::mpi
