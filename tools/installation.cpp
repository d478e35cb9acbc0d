#include "installation.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace tutti::tools {

namespace fs = std::filesystem;

namespace {

fs::path library_directory() { return command_path().parent_path().parent_path() / "lib"; }

}  // namespace

fs::path command_path() {
  std::error_code error;
  fs::path path = fs::read_symlink("/proc/self/exe", error);
  if (error) throw Error("cannot find Tutti's own files without /proc/self/exe; mount /proc");
  return path;
}

fs::path preload_path() { return library_directory() / "libtutti.so"; }

fs::path allocator_path() { return library_directory() / "libtutti-heap.so"; }

fs::path binding_path(const Family& family) { return plug_in_folder() / fmt::format("libtutti-{}.so", family.name); }

fs::path own_program_path(std::string_view name, const Family& family) {
  return plug_in_folder() / fmt::format("{}-{}.so", name, family.name);
}

fs::path loader_path() { return plug_in_folder() / "load"; }

fs::path analyzer_path() { return plug_in_folder() / "check"; }

fs::path plug_in_folder() { return library_directory() / "tutti"; }

void require_preload() {
  const std::string path = preload_path();
  if (!fs::exists(path)) {
    throw Error(path + " is missing; build it with `make`, and keep Tutti's bin and lib folders side by side");
  }
  // A space can be passed in LD_LIBRARY_PATH and a semicolon in LD_PRELOAD, but both lists are split at colons.
  const auto has = [&](char c) { return path.find(c) != std::string::npos; };
  if (has(':') || (has(' ') && has(';'))) {
    throw Error(fmt::format("the dynamic loader cannot preload {}; move Tutti to a path without '{}'", path,
                            has(':') ? ':' : ';'));
  }
}

void require_allocator() {
  if (!fs::exists(allocator_path())) throw Error(allocator_path().string() + " is missing; build it with `make`");
}

void require_binding(const Family& family) {
  if (fs::exists(binding_path(family))) return;
  throw Error(fmt::format("Tutti is not built for {} ({} is missing); install that MPI's headers and run `make` again",
                          family.title, binding_path(family).string()));
}

}  // namespace tutti::tools
