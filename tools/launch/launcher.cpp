#include "launch/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "process.hpp"

namespace tutti::tools {

namespace fs = std::filesystem;

namespace {

bool is_elf(const fs::path& program) {
  std::array<char, 4> magic{};
  std::ifstream(program, std::ios::binary).read(magic.data(), magic.size());
  return std::string_view(magic.data(), magic.size()) == "\177ELF";
}

bool is_mpi_library(std::string_view name) { return name.starts_with("libmpi.so") || name.starts_with("libmpich.so"); }

/// Tells the family from the file that the launcher's links lead to, or from its neighbours, which is much quicker
/// than asking it.
Launcher identify(const fs::path& path) {
  const fs::path target = fs::canonical(path);
  const std::string name = target.filename();
  const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
  if (has("hydra") || has("mpich")) return {path, mpich};
  if (has("orterun") || has("prterun") || has("openmpi")) return {path, open_mpi};
  if (fs::exists(target.parent_path() / "ompi_info")) return {path, open_mpi};
  if (fs::exists(target.parent_path() / "mpiexec.hydra")) return {path, mpich};
  return {path, std::nullopt};
}

/// The launchers in the bin folder of the installation that holds `library`. The library may lie some levels below
/// lib, as in lib/x86_64-linux-gnu or lib/release.
std::vector<Launcher> launchers_beside(const fs::path& library, const Family& family) {
  std::vector<Launcher> found;
  for (const fs::path& start : {fs::canonical(library), fs::absolute(library)}) {
    fs::path folder = start.parent_path();
    while (folder.has_relative_path() && !folder.filename().string().starts_with("lib")) folder = folder.parent_path();
    if (!folder.has_relative_path()) continue;
    for (const std::string& name : {fmt::format("mpiexec.{}", family.name), std::string("mpiexec")}) {
      const fs::path candidate = folder.parent_path() / "bin" / name;
      if (is_executable(candidate)) found.push_back(identify(candidate));
    }
  }
  return found;
}

}  // namespace

Linkage inspect(const fs::path& program) {
  Linkage linkage;
  if (!is_elf(program)) return linkage;
  // Without links in the path, ldd expands $ORIGIN as a real start would.
  const Invocation ldd{.words = {"ldd", fs::canonical(program)},
                       .variables = {{"LC_ALL", "C"}, {"PATH", environment("PATH") + ":/usr/bin:/bin"}}};
  bool has_open_pal = false;
  const int status = read_lines(ldd, [&](const std::string& line) {
    if (line.ends_with("not a dynamic executable") || line.ends_with("statically linked")) linkage.is_static = true;
    constexpr std::string_view arrow = " => ";
    const std::size_t split = line.find(arrow);
    if (!line.starts_with('\t') || split == std::string::npos) return;
    const std::string name = line.substr(1, split - 1);
    const std::string rest = line.substr(split + arrow.size());
    if (rest == "not found") return linkage.missing.push_back(name);
    if (name.starts_with("libopen-pal")) has_open_pal = true;
    if (is_mpi_library(name) && linkage.mpi_library.empty()) linkage.mpi_library = rest.substr(0, rest.rfind(" (0x"));
  });
  if (status != 0 && !linkage.is_static) {
    throw Error("ldd cannot tell which MPI '" + program.string() + "' uses; start it as `mpiexec tutti exec PROGRAM`");
  }
  // Both families have called their library libmpi.so, under many version numbers.
  if (!linkage.mpi_library.empty()) linkage.family = has_open_pal ? open_mpi : mpich;
  return linkage;
}

Launcher choose_launcher(const Linkage& linkage) {
  if (!linkage.family) {
    const std::vector<Launcher> launchers = launchers_on_path();
    if (launchers.empty())
      throw Error("there is no mpiexec on the PATH; install Open MPI or MPICH, or load its module");
    return launchers.front();
  }
  const Family& family = *linkage.family;
  for (const Launcher& launcher : launchers_beside(linkage.mpi_library, family)) {
    if (launcher.family.value_or(family) == family) return {launcher.path, family};
  }
  for (const Launcher& launcher : launchers_on_path()) {
    if (launcher.family == family) return launcher;
  }
  throw Error(
      fmt::format("found no mpiexec for {} ({}); put it on the PATH, install it (Debian's {}), or start each "
                  "rank with `tutti exec`",
                  family.title, linkage.mpi_library.string(), family.launcher_package));
}

std::vector<Launcher> launchers_on_path() {
  std::vector<fs::path> paths = search_path("mpiexec");
  for (const Family& family : families) {
    for (const fs::path& path : search_path(fmt::format("mpiexec.{}", family.name))) paths.push_back(path);
  }
  std::vector<Launcher> launchers;
  for (const fs::path& path : paths) {
    const auto is_same = [&](const Launcher& known) { return fs::equivalent(known.path, path); };
    if (std::none_of(launchers.begin(), launchers.end(), is_same)) launchers.push_back(identify(path));
  }
  return launchers;
}

std::string version_of(const Launcher& launcher) {
  std::string output;
  read_lines({.words = {launcher.path, "--version"}}, [&](const std::string& line) { output += line + '\n'; });
  std::istringstream words(output);
  for (std::string word; words >> word;) {
    if (word[0] >= '0' && word[0] <= '9' && word.find('.') != std::string::npos) return word;
  }
  return "unknown";
}

}  // namespace tutti::tools
