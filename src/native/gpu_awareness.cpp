#include "native/gpu_awareness.hpp"

#include "native/native.hpp"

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
  return reinterpret_cast<Pointer>(name != nullptr ? native_variable(name) : nullptr);
}

bool mpi_takes(const GpuKind& kind) {
  auto ask_one = find_extension<int (*)()>(kind.functions[0]);
  if (ask_one == nullptr) ask_one = find_extension<int (*)()>(kind.functions[1]);
  // MPICH 3.4's MPIX_Query_cuda_support aborts on success.
  const auto ask = find_extension<int (*)(int, int*)>("MPIX_GPU_query_support");
  if (ask == nullptr) return ask_one != nullptr && ask_one() != 0;

  int is_supported = 0;
  if (ask_one != nullptr) return ask(kind.number, &is_supported) == success && is_supported != 0;

  // An MPI that has this function has one for each kind that it knows.
  if (native_variable(level_zero_kind.functions[0]) != nullptr) return false;

  // An older one raises an error for a kind that it does not know. MPICH passes errors on to the world's handler from
  // any communicator whose own has never been set, so even setting and restoring one changes what a program sees.
  ErrhandlerHandle handler;
  native.Comm_get_errhandler(abi.comm_world, &handler);
  native.Comm_set_errhandler(abi.comm_world, errors_return());
  const int code = ask(kind.number, &is_supported);
  native.Comm_set_errhandler(abi.comm_world, handler);
  native.Errhandler_free(&handler);
  return code == success && is_supported != 0;
}

}  // namespace

bool mpi_takes_cuda(const Settings& settings) {
  if (settings.gpu_aware != "auto") return settings.gpu_aware == "on";
  // Open MPI 4 answers by how it was built, even if that part is switched off.
  const auto* is_built = find_extension<const bool*>("opal_built_with_cuda_support");
  const auto* is_on = find_extension<const bool*>("opal_cuda_support");
  return mpi_takes(cuda_kind) && (is_built == nullptr || is_on == nullptr || !*is_built || *is_on);
}

std::string unrecognised_gpu_memory(const Settings& settings, bool has_cuda_plug_in) {
  if (settings.gpu_aware == "off") return "";
  if (mpi_takes(rocm_kind)) return "ROCm";
  if (mpi_takes(level_zero_kind)) return "Level Zero";
  return !has_cuda_plug_in && mpi_takes_cuda(settings) ? "CUDA" : "";
}

}  // namespace tutti::mpi
