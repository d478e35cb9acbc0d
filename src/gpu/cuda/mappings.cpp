#include "gpu/cuda/mappings.hpp"

#include <dlfcn.h>

#include <string_view>
#include <vector>

#include "base/writable.hpp"

namespace tutti::gpu {
namespace {

constinit HostPages host_pages;

void* map_for_driver(void* address, std::size_t bytes, int protection, int flags, int file, off_t offset) {
  void* const mapped = mmap(address, bytes, protection, flags, file, offset);
  host_pages.clear();
  return mapped;
}

}  // namespace

HostPages& watch_drivers_mappings() {
  const LoadedObject driver = find_loaded_object([](const LoadedObject& object) {
    const std::string_view path = object.path();
    return path.substr(path.rfind('/') + 1).starts_with("libcuda.so");
  });
  std::vector<void**> slots;
  bool has_other_hook = false;
  driver.for_each_reference([&](void** slot, const char* name, bool) {
    if (name != std::string_view("mmap") && name != std::string_view("mmap64")) return;
    slots.push_back(slot);
    // A reference that has not been bound yet points into the driver.
    has_other_hook |= *slot != dlsym(RTLD_DEFAULT, name) && driver.header_at(*slot) == nullptr;
  });
  if (slots.empty() || slots.size() > HostPages::Slots().size() || has_other_hook) return host_pages;

  void* const hook = reinterpret_cast<void*>(map_for_driver);
  for (void** slot : slots) {
    if (const Writable writable(driver, slot); writable) __atomic_store_n(slot, hook, __ATOMIC_SEQ_CST);
  }
  host_pages.watch({slots.front(), slots.back()}, hook);
  return host_pages;
}

}  // namespace tutti::gpu
