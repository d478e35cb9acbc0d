#include "topology_report.hpp"

#include <dlfcn.h>
#include <hwloc.h>

#include <cstdlib>
#include <memory>
#include <string_view>

#include "base/error.hpp"

namespace tutti::tools {
namespace {

static_assert(HWLOC_API_VERSION >> 16 == 2, "the library's name below is that of hwloc 2");
constexpr const char* library_name = "libhwloc.so.15";

/// A loaded topology. hwloc's inline helpers would need it linked, so only its exported functions are used.
class Hwloc {
 public:
  Hwloc() {
    // The plug-ins find I/O devices only, and load some twenty libraries to do it.
    setenv("HWLOC_PLUGINS_PATH", "", 0);
    library_.reset(dlopen(library_name, RTLD_NOW | RTLD_LOCAL));
    if (!library_) throw Error(std::string(library_name) + " is missing; install hwloc 2");
    hwloc_topology_t topology = nullptr;
    if (find<decltype(hwloc_topology_init)>("hwloc_topology_init")(&topology) != 0) throw_errno("hwloc cannot start");
    topology_ = {topology, find<decltype(hwloc_topology_destroy)>("hwloc_topology_destroy")};
    if (find<decltype(hwloc_topology_load)>("hwloc_topology_load")(topology) != 0) {
      throw_errno("hwloc cannot read this machine");
    }
  }

  int count(hwloc_obj_type_t type) const {
    const auto count_at = find<decltype(hwloc_get_nbobjs_by_depth)>("hwloc_get_nbobjs_by_depth");
    return static_cast<int>(count_at(topology_.get(), depth(type)));
  }

  /// Null if there is no such object.
  const hwloc_obj* first(hwloc_obj_type_t type) const {
    return find<decltype(hwloc_get_obj_by_depth)>("hwloc_get_obj_by_depth")(topology_.get(), depth(type), 0);
  }

 private:
  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(library_.get(), name);
    if (address == nullptr) throw Error(std::string(library_name) + " lacks " + name + "; reinstall hwloc");
    return reinterpret_cast<Function*>(address);
  }

  int depth(hwloc_obj_type_t type) const {
    return find<decltype(hwloc_get_type_depth)>("hwloc_get_type_depth")(topology_.get(), type);
  }

  std::unique_ptr<void, int (*)(void*)> library_{nullptr, dlclose};
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology_{nullptr, nullptr};
};

std::string model_of(const hwloc_obj* socket) {
  for (unsigned i = 0; socket != nullptr && i < socket->infos_count; ++i) {
    if (std::string_view(socket->infos[i].name) == "CPUModel") return socket->infos[i].value;
  }
  return "unknown";
}

}  // namespace

TopologyReport read_topology() {
  const Hwloc hwloc;
  TopologyReport report{.cpu_model = model_of(hwloc.first(HWLOC_OBJ_PACKAGE)),
                        .sockets = hwloc.count(HWLOC_OBJ_PACKAGE),
                        .numa_domains = hwloc.count(HWLOC_OBJ_NUMANODE),
                        .cores = hwloc.count(HWLOC_OBJ_CORE),
                        .threads = hwloc.count(HWLOC_OBJ_PU)};
  for (const hwloc_obj_type_t type : {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE}) {
    if (const hwloc_obj* cache = hwloc.first(type)) {
      report.caches.push_back({.level = static_cast<int>(cache->attr->cache.depth),
                               .count = hwloc.count(type),
                               .bytes = cache->attr->cache.size});
    }
  }
  return report;
}

}  // namespace tutti::tools
