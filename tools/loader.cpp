// Runs one of Tutti's own MPI programs on any MPI of its family, whatever that calls its library. The programs are
// modules that name no MPI.
//
//     load MPI_LIBRARY MODULE [ARGUMENT...]
//     load MPI_LIBRARY                        prints the library's version
#include <dlfcn.h>

#include <cstdio>
#include <vector>

namespace {

int fail() {
  std::fprintf(stderr, "%s\n", dlerror());
  return 1;
}

int print_version(void* mpi) {
  const auto get_version = reinterpret_cast<int (*)(char*, int*)>(dlsym(mpi, "PMPI_Get_library_version"));
  if (get_version == nullptr) return fail();
  // MPI_MAX_LIBRARY_VERSION_STRING is at most 8192 in the MPIs that Tutti knows.
  std::vector<char> text(1 << 16);
  int length = 0;
  get_version(text.data(), &length);
  std::puts(text.data());
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fputs("tutti: this program is a part of `tutti bench`; run that instead\n", stderr);
    return 2;
  }
  void* mpi = dlopen(argv[1], RTLD_LAZY | RTLD_GLOBAL);
  if (mpi == nullptr) return fail();
  if (argc == 2) return print_version(mpi);
  void* module = dlopen(argv[2], RTLD_NOW);
  const auto run = reinterpret_cast<int (*)(int, char**)>(module != nullptr ? dlsym(module, "main") : nullptr);
  return run != nullptr ? run(argc - 2, argv + 2) : fail();
}
