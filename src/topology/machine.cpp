#include "topology/machine.hpp"

#include <hwloc.h>
#include <unistd.h>

#include <list>
#include <memory>
#include <mutex>
#include <string_view>

#include "base/assert.hpp"
#include "base/library.hpp"

namespace tutti {
namespace {

static_assert(HWLOC_API_VERSION >> 16 == 2, "the library's name below is that of hwloc 2");
constexpr const char* library_name = "libhwloc.so.15";

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define HWLOC(name) library_.find<decltype(hwloc_##name)>("hwloc_" #name)

/// Calls `function` with one more entry, of the lowest priority, in the environment. Other threads may be reading the
/// environment, so no list is changed or freed, as setenv would do.
template <class Function>
int with_variable(char* entry, Function function) {
  static std::mutex mutex;
  static auto& lists = *new std::list<std::vector<char*>>;
  const std::lock_guard lock(mutex);
  char** const original = environ;
  std::vector<char*>& extended = lists.emplace_back();
  for (char** variable = original; variable != nullptr && *variable != nullptr; ++variable)
    extended.push_back(*variable);
  extended.insert(extended.end(), {entry, nullptr});
  environ = extended.data();
  const int result = function();
  if (environ == extended.data()) environ = original;
  return result;
}

/// A loaded topology. hwloc's inline helpers would need it linked, so only its exported functions are used.
class Hwloc {
 public:
  explicit Hwloc(const std::string& synthetic) {
    start();
    if (!synthetic.empty() && HWLOC(topology_set_synthetic)(topology_.get(), synthetic.c_str()) != 0) {
      throw Error("hwloc does not understand '" + synthetic + "'");
    }
    // The x86 component would move this thread to every CPU in turn, and Linux already knows what it would find.
    HWLOC(topology_set_components)(topology_.get(), HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    // The node's other ranks may be confined to other CPUs than this one.
    HWLOC(topology_set_flags)(topology_.get(), HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    if (HWLOC(topology_load)(topology_.get()) != 0) throw_errno("hwloc cannot read this machine");
  }

  std::vector<const hwloc_obj*> objects(hwloc_obj_type_t type) const {
    std::vector<const hwloc_obj*> all;
    const int depth = HWLOC(get_type_depth)(topology_.get(), type);
    for (auto* object = HWLOC(get_obj_by_depth)(topology_.get(), depth, 0); object; object = object->next_cousin) {
      all.push_back(object);
    }
    return all;
  }

  Machine::Domains domains(hwloc_obj_type_t type) const {
    const auto next = HWLOC(bitmap_next);
    Machine::Domains all;
    for (const hwloc_obj* object : objects(type)) {
      CpuSet& cpus = all.emplace_back();
      for (std::size_t cpu = next(object->cpuset, -1); cpu < cpus.size(); cpu = next(object->cpuset, cpu))
        cpus.set(cpu);
    }
    return all;
  }

 private:
  void start() {
    // The plug-ins find I/O devices only, and load some twenty libraries to do it.
    const auto init = HWLOC(topology_init);
    hwloc_topology_t topology = nullptr;
    static char no_plugins[] = "HWLOC_PLUGINS_PATH=";
    const int code = with_variable(no_plugins, [&] { return init(&topology); });
    if (code != 0) throw Error("hwloc cannot start");
    topology_ = {topology, HWLOC(topology_destroy)};
  }

  BorrowedLibrary library_{{library_name}, "hwloc 2.1 or later"};
  std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> topology_{nullptr, nullptr};
};

std::string model_of(const std::vector<const hwloc_obj*>& sockets) {
  for (unsigned i = 0; !sockets.empty() && i < sockets[0]->infos_count; ++i) {
    if (std::string_view(sockets[0]->infos[i].name) == "CPUModel") return sockets[0]->infos[i].value;
  }
  return "unknown";
}

}  // namespace

Machine read_machine(const std::string& synthetic) {
  const Hwloc hwloc(synthetic);
  Machine machine{.cpu_model = model_of(hwloc.objects(HWLOC_OBJ_PACKAGE)),
                  .sockets = hwloc.domains(HWLOC_OBJ_PACKAGE),
                  .numa_domains = hwloc.domains(HWLOC_OBJ_NUMANODE),
                  .cores = narrow<int>(hwloc.objects(HWLOC_OBJ_CORE).size()),
                  .threads = narrow<int>(hwloc.objects(HWLOC_OBJ_PU).size())};
  for (const hwloc_obj_type_t type : {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L3CACHE}) {
    if (const auto caches = hwloc.objects(type); !caches.empty()) {
      machine.caches.push_back({.level = static_cast<int>(caches[0]->attr->cache.depth),
                                .bytes = caches[0]->attr->cache.size,
                                .domains = hwloc.domains(type)});
    }
  }
  return machine;
}

}  // namespace tutti
