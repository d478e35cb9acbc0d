#include "launch/launcher.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "failure.hpp"
#include "launch/words.hpp"
#include "process.hpp"

namespace tutti::tools {

namespace fs = std::filesystem;

namespace {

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

Launcher choose_launcher(const Linkage& linkage) {
  if (!linkage.family) {
    const std::vector<Launcher> launchers = launchers_on_path();
    if (launchers.empty())
      throw Error(
          "there is no mpiexec on the PATH; install an MPI, load its module, or name another launcher with --launcher");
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
      fmt::format("found no mpiexec for {} ({}); put it on the PATH, install it (Debian's {}), or name "
                  "another launcher with --launcher",
                  family.title, linkage.mpi_library.string(), family.launcher_package));
}

std::optional<Launcher> named_launcher(const Launching& launching) {
  const std::vector<std::string> words = split_flags("--launcher", launching.launcher);
  if (words.empty()) return std::nullopt;
  const fs::path path = find_program(words[0]);
  // Others, such as srun, may lie beside an MPI without belonging to it.
  const bool is_an_mpis = path.filename().string().starts_with("mpi");
  return Launcher{path, is_an_mpis ? identify(path).family : std::nullopt, {words.begin() + 1, words.end()}};
}

Family parse_family(const std::string& name) {
  for (const Family& family : families) {
    if (family.name == to_lower(name)) return family;
  }
  throw_usage("--mpi cannot be '" + name + "'; use openmpi or mpich");
}

bool can_bind(const Launcher& launcher) {
  bool lacks_hwloc = false;
  read_lines({.words = {launcher.path, "--version"}}, [&](const std::string& line) {
    lacks_hwloc |= line.find("Topology libraries") != std::string::npos && line.find("hwloc") == std::string::npos;
  });
  return !lacks_hwloc;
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

}  // namespace tutti::tools
