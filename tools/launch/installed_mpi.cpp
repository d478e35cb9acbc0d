#include "launch/installed_mpi.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "base/text.hpp"
#include "failure.hpp"
#include "installation.hpp"
#include "launch/launcher.hpp"
#include "model/tuning.hpp"

namespace tutti::tools {

namespace fs = std::filesystem;

namespace {

/// Debian renames MPICH's library, and MVAPICH 4 numbers its own 0.
constexpr std::array<std::pair<std::string_view, Family>, 4> library_names = {
    {{"libmpi.so.40", open_mpi}, {"libmpi.so.12", mpich}, {"libmpich.so.12", mpich}, {"libmpi.so.0", mpich}}};

/// By how `mpi_name` starts. The others go by their family.
constexpr std::array<std::pair<std::string_view, std::string_view>, 2> release_names = {
    {{"intel", "Intel MPI"}, {"mvapich", "MVAPICH"}}};

fs::path prefix_of(const Launcher& launcher) { return fs::canonical(launcher.path).parent_path().parent_path(); }

bool is_systems(const InstalledMpi& mpi) { return mpi.library.string().starts_with("/usr/lib"); }

class MpiSearch {
 public:
  void look_in(const fs::path& folder, const std::optional<Family>& only = {}) {
    for (const auto& [name, family] : library_names) {
      const fs::path library = folder / name;
      std::error_code absent;
      const auto is_same = [&](const InstalledMpi& known) { return fs::equivalent(known.library, library, absent); };
      if (only.value_or(family) == family && fs::exists(library, absent) && std::ranges::none_of(found, is_same))
        found.push_back({family, fs::absolute(library)});
    }
  }

  void look_under(const fs::path& prefix, const std::optional<Family>& only = {}) {
    utsname system{};
    uname(&system);
    for (const char* folder : {"lib", "lib64", "lib/release"}) look_in(prefix / folder, only);
    look_in(prefix / "lib" / fmt::format("{}-linux-gnu", system.machine), only);
  }

  void look_in_library_path() {
    for (const std::string& folder : split_at_colons(environment("LD_LIBRARY_PATH")))
      look_in(folder.empty() ? "." : folder);
  }

  std::vector<InstalledMpi> found;
};

}  // namespace

std::vector<InstalledMpi> installed_mpis(const Launching& launching) {
  const fs::path system = "/usr";
  MpiSearch search;
  if (const std::optional<Launcher> named = named_launcher(launching); named && named->family)
    search.look_under(prefix_of(*named), named->family);
  for (const Launcher& launcher : launchers_on_path()) {
    const fs::path prefix = prefix_of(launcher);
    if (prefix == system) search.look_in_library_path();
    search.look_under(prefix, launcher.family);
  }
  search.look_in_library_path();
  search.look_under(system);
  return search.found;
}

InstalledMpi choose_mpi(const std::string& family_name, const Launching& launching) {
  const std::optional<Launcher> named = named_launcher(launching);
  const std::optional<Family> launchers = named ? named->family : std::nullopt;
  const std::optional<Family> wanted = family_name.empty() ? launchers : parse_family(family_name);
  if (launchers && launchers != wanted)
    throw_usage(fmt::format("the launcher belongs to {}, and --mpi names {}; drop one of them", launchers->title,
                            wanted->title));

  std::vector<InstalledMpi> mpis = installed_mpis(launching);
  std::erase_if(mpis, [&](const InstalledMpi& mpi) { return wanted.value_or(mpi.family) != mpi.family; });
  if (mpis.empty()) {
    throw Error(
        fmt::format("found no library of {}; load its module, or put its mpiexec on the PATH or its lib folder "
                    "in LD_LIBRARY_PATH",
                    wanted ? wanted->title : "an MPI"));
  }
  // An MPI that the user has loaded is never passed over, since the figures would be taken for its own.
  const auto is_usable = [](const InstalledMpi& mpi) {
    return fs::exists(binding_path(mpi.family)) || !is_systems(mpi);
  };
  const auto usable = std::ranges::find_if(mpis, is_usable);
  const InstalledMpi& chosen = usable != mpis.end() ? *usable : mpis.front();
  require_binding(chosen.family);
  if (const std::vector<Launcher> on_path = launchers_on_path();
      !wanted && is_systems(chosen) && !on_path.empty() && !prefix_of(on_path.front()).string().starts_with("/usr")) {
    throw Error(fmt::format(
        "no MPI's library lies beside {}; add its folder to LD_LIBRARY_PATH, or choose the system's MPI with --mpi",
        on_path.front().path.string()));
  }
  return chosen;
}

MpiRelease release_of(const InstalledMpi& mpi) {
  std::string text;
  if (read_lines({.words = {loader_path(), mpi.library}}, [&](const std::string& line) { text += line + ' '; }) != 0)
    throw Error(fmt::format("cannot use {} ({}); load all the modules that it needs", mpi.library.string(),
                            text.substr(0, text.size() - 1)));
  const std::string name = mpi_name(text);
  const auto* known =
      std::ranges::find_if(release_names, [&](const auto& each) { return name.starts_with(each.first); });
  return {std::string(known != release_names.end() ? known->second : mpi.family.title),
          name.substr(name.find('-') + 1)};
}

}  // namespace tutti::tools
