// Opens the binding that fits the MPI's ABI, on the program's first MPI_Init.

#include <pthread.h>

#include <climits>
#include <cstdio>
#include <cstdlib>

#include "mpi/preload/entry_points.hpp"
#include "mpi/preload/link.hpp"
#include "native/launcher_variables.hpp"

namespace tutti::mpi {
namespace {

/// Null if it is none that Tutti knows. Version texts would not tell: a library with the standard ABI gives that of its
/// family.
const char* abi_of(const LoadedObject& mpi) {
  // Programs refer to these, so each family must keep its own.
  if (mpi.definition("ompi_mpi_comm_world") != nullptr) return "openmpi";
  if (mpi.definition("MPIR_Dup_fn") != nullptr) return "mpich";

  // Before the standard was final, a library numbered 0 had other values.
  const auto get_version = reinterpret_cast<int (*)(int*, int*)>(mpi.address_of("PMPI_Abi_get_version"));
  if (get_version == nullptr || std::strstr(mpi.path(), "libmpi_abi.so.0") != nullptr) return nullptr;
  int major = 0;
  int minor = 0;
  get_version(&major, &minor);
  return major == 1 ? "abi" : nullptr;
}

void complain(const char* cause, const char* detail) {
  if (speaks_for_job()) std::fprintf(stderr, "tutti: %s %s; running without Tutti\n", cause, detail);
}

void attach_binding() {
  static NativeLibrary library;
  library = native_library();
  library.interface = &interface_link();
  for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) library.route(symbol, nullptr);

  const LoadedObject& mpi = linked_mpi();
  const char* abi = abi_of(mpi);
  if (abi == nullptr) return complain("the ABI is not Open MPI's, MPICH's or the standard's version 1 in", mpi.path());
  library.handle = dlopen(mpi.path()[0] != '\0' ? mpi.path() : nullptr, RTLD_LAZY | RTLD_NOLOAD);

  const char* own_path = loaded_object_at(&library).path();
  char folder[PATH_MAX];
  if (realpath(own_path, folder) == nullptr) return complain("cannot find", own_path);
  *std::strrchr(folder, '/') = '\0';
  char path[PATH_MAX + 64];
  std::snprintf(path, sizeof path, "%s/tutti/libtutti-%s.so", folder, abi);

  void* binding = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (binding == nullptr) return complain("not built for this MPI:", dlerror());
  const auto attach = reinterpret_cast<decltype(&tutti_attach)>(dlsym(binding, "tutti_attach"));
  if (attach == nullptr || !attach(&library)) complain("built for another version of MPI than", mpi.path());
  dlerror();  // the program must not find the text of a failed lookup of ours
}

}  // namespace

void open_binding() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, attach_binding);
}

}  // namespace tutti::mpi
