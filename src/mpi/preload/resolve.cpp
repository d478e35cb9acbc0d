#include "mpi/preload/resolve.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include "mpi/launcher_variables.hpp"
#include "mpi/loaded_objects.hpp"

// This library is loaded into every process of a job, shells included, so it uses nothing of the C++ runtime.

namespace tutti::mpi {
namespace {

decltype(&tutti_bind) bind_in_face = nullptr;
decltype(&tutti_observer) ask_for_observer = nullptr;
std::atomic<Observer> observer = nullptr;

Dl_info object_at(const void* address) {
  Dl_info object{};
  dladdr(address, &object);
  return object;
}

Dl_info this_library() { return object_at(&bind_in_face); }

/// The definition that the program would have used without Tutti.
void* find_next(const char* name) {
  void* found = dlsym(RTLD_NEXT, name);
  if (found != nullptr) return found;
  for_each_loaded_object([&](void* object) {
    found = dlsym(object, name);
    if (found != nullptr && object_at(found).dli_fbase == this_library().dli_fbase) found = nullptr;
    return found != nullptr;
  });
  return found;
}

/// Open MPI 4 has the persistent collectives under the prefix MPIX.
void* find_standard_or_extension(const char* name) {
  if (void* found = find_next(name)) return found;
  char extension[80];
  std::snprintf(extension, sizeof extension, "%.3sX%s", name, name + 3);
  return std::strstr(name, "_init") != nullptr ? find_next(extension) : nullptr;
}

/// The face that fits the ABI of the MPI whose `PMPI_Init` is `init`, or null. Version texts would not tell: a library
/// with the standard ABI gives that of its family.
const char* face_for(void* host, const void* init) {
  const Dl_info library = object_at(init);
  const auto defines = [&](const char* name) {
    const void* address = dlsym(host, name);
    return address != nullptr && object_at(address).dli_fbase == library.dli_fbase;
  };
  // Programs refer to these, so each family must keep its own.
  if (defines("ompi_mpi_comm_world")) return "openmpi";
  if (defines("MPIR_Dup_fn")) return "mpich";

  // Before the standard was final, a library numbered 0 had other values.
  if (!defines("PMPI_Abi_get_version") || std::strstr(library.dli_fname, "libmpi_abi.so.0") != nullptr) return nullptr;
  int major = 0;
  int minor = 0;
  reinterpret_cast<int (*)(int*, int*)>(dlsym(host, "PMPI_Abi_get_version"))(&major, &minor);
  return major == 1 ? "abi" : nullptr;
}

void complain(const char* cause, const char* detail) {
  if (speaks_for_job()) std::fprintf(stderr, "tutti: %s %s; running without Tutti\n", cause, detail);
}

void open_face() {
  // A program with stubs in place of MPI has no profiling interface, and nothing to speed up.
  const void* init = find_next("PMPI_Init");
  if (init == nullptr) return;
  const char* host_file = object_at(init).dli_fname;
  void* host = dlopen(host_file, RTLD_LAZY | RTLD_NOLOAD);
  const char* name = host != nullptr ? face_for(host, init) : nullptr;
  if (name == nullptr) return complain("the ABI is not Open MPI's, MPICH's or the standard's version 1 in", host_file);

  char own_file[PATH_MAX];
  if (realpath(this_library().dli_fname, own_file) == nullptr) return complain("cannot find", this_library().dli_fname);
  *std::strrchr(own_file, '/') = '\0';
  char face_file[PATH_MAX + 64];
  std::snprintf(face_file, sizeof face_file, "%s/tutti/libtutti-%s.so", own_file, name);
  void* face = dlopen(face_file, RTLD_NOW | RTLD_LOCAL);
  if (face == nullptr) return complain("not built for this MPI:", dlerror());

  const auto attach = reinterpret_cast<decltype(&tutti_attach)>(dlsym(face, "tutti_attach"));
  if (attach == nullptr || !attach(host)) return complain("built for another version of MPI than", host_file);
  bind_in_face = reinterpret_cast<decltype(&tutti_bind)>(dlsym(face, "tutti_bind"));
  ask_for_observer = reinterpret_cast<decltype(&tutti_observer)>(dlsym(face, "tutti_observer"));
}

void* resolve(const char* name, Function function, Form form) {
  void* next = find_standard_or_extension(name);
  if (next == nullptr && form == Form::large_count) {
    // A program that refers to such a symbol weakly, as mpi4py does, takes Tutti's for the host's.
    char plain[64];
    std::snprintf(plain, sizeof plain, "%.*s", static_cast<int>(std::strlen(name) - std::strlen("_c")), name);
    next = find_standard_or_extension(plain);
    form = Form::widened;
  }
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_face);
  void* wrapper = bind_in_face != nullptr ? bind_in_face(function, form, next) : nullptr;
  if (wrapper == nullptr && (next == nullptr || form == Form::widened)) {
    std::fprintf(stderr, "tutti: the program called %s, which its MPI does not have\n", name);
    std::abort();
  }
  dlerror();  // the program must not find the text of a failed lookup of ours
  return wrapper != nullptr ? wrapper : next;
}

}  // namespace

[[gnu::noinline]] int Detour::take(const Words& words, const void* site) {
  void* code = target.load(std::memory_order_acquire);
  if (code == nullptr) [[unlikely]] {
    code = resolve(name, function, form);
    const Observer wanted = ask_for_observer != nullptr ? ask_for_observer() : nullptr;
    if (wanted == nullptr) {
      static_cast<std::atomic<void*>*>(jump)->store(code, std::memory_order_release);
      return Target{function, form, code}(words);
    }
    observer.store(wanted, std::memory_order_relaxed);
    target.store(code, std::memory_order_release);
  }
  return observer.load(std::memory_order_relaxed)({function, form, code}, words, site);
}

}  // namespace tutti::mpi

/// AddressSanitizer refuses to start behind a preloaded library, in case that has taken `malloc`. This one has not.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the sanitizer names it
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() { return "verify_asan_link_order=0"; }
