// Usage: load_module LIBRARY
// Is not linked to MPI. Like an interpreter, it opens a module that is, and keeps that module's symbols private.

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  void* module = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  int (*run)(void) = module == NULL ? NULL : (int (*)(void))dlsym(module, "run_module");
  if (run != NULL) return run();
  fprintf(stderr, "%s\n", dlerror());
  return 1;
}
