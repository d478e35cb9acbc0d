#include "allocator/start.hpp"

#include <dlfcn.h>
#include <strings.h>

#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "memory/heap/system.hpp"

// The settings are read here a second time, since their table needs the C++ runtime. Reporting a bad value is left to
// MPI_Init.

namespace tutti::allocator {
namespace {

bool is_off(const char* variable) {
  const char* text = std::getenv(variable);
  for (const char* off : {"off", "0", "false", "no"}) {
    if (text != nullptr && strcasecmp(text, off) == 0) return true;
  }
  return false;
}

/// 0 stands for auto.
std::size_t wanted_bytes() {
  const char* text = std::getenv("TUTTI_HEAP_SIZE");
  if (text == nullptr) return 0;
  char* unit = nullptr;
  const std::size_t number = std::strtoull(text, &unit, 10);
  while (*unit == ' ') ++unit;
  int shift = 0;
  for (const char letter : {'k', 'm', 'g', 't'}) {
    shift += 10;
    if (*unit == letter || *unit == letter - 'a' + 'A') return number << shift;
  }
  return number;
}

/// Allocators other than glibc's have more entry points than the malloc family, such as a sized `operator delete`, and
/// would get the heap's blocks through those.
bool next_is_glibc() {
  Dl_info next{};
  Dl_info glibc{};
  return dladdr(reinterpret_cast<void*>(routes.malloc), &next) != 0 &&
         dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &glibc) != 0 && next.dli_fbase == glibc.dli_fbase;
}

template <class Pointer>
void find_next(Pointer& function, const char* name) {
  function = reinterpret_cast<Pointer>(dlsym(RTLD_NEXT, name));
}

}  // namespace

bool start() {
  static bool begun = false;
  if (std::exchange(begun, true)) return false;
  const heap_parts::KeepErrno keep;
  find_next(routes.free, "free");
  find_next(routes.malloc, "malloc");
  find_next(routes.calloc, "calloc");
  find_next(routes.realloc, "realloc");
  find_next(routes.aligned_alloc, "aligned_alloc");
  find_next(routes.memalign, "memalign");
  find_next(routes.posix_memalign, "posix_memalign");
  find_next(routes.malloc_usable_size, "malloc_usable_size");
  routes.least_bytes = SIZE_MAX;
  routes.started = true;

  if (is_off("TUTTI_ENABLE") || is_off("TUTTI_SHARED_HEAP") || !next_is_glibc()) return true;
  routes.heap = Heap::create(Heap::allowed_capacity_bytes(wanted_bytes()));
  if (routes.heap == nullptr) return true;
  routes.base = reinterpret_cast<std::uintptr_t>(routes.heap->base());
  routes.capacity_bytes = routes.heap->capacity_bytes();
  routes.least_bytes = Heap::least_block_bytes;
  return true;
}

}  // namespace tutti::allocator
