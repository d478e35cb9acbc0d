#include "launch/linkage.hpp"

#include <algorithm>
#include <array>
#include <fstream>

#include "base/error.hpp"

namespace tutti::tools {

namespace fs = std::filesystem;

namespace {

/// Fills in the MPI from a process's libraries, in load order.
void find_mpi_among(const std::vector<fs::path>& libraries, Linkage& linkage) {
  const auto named = [](std::initializer_list<std::string_view> starts) {
    return [starts](const fs::path& path) {
      return std::ranges::any_of(starts, [&](auto start) { return path.filename().string().starts_with(start); });
    };
  };
  const auto mpi = std::ranges::find_if(libraries, named({"libmpi.so", "libmpich.so", "libmpi_abi.so"}));
  if (mpi == libraries.end()) return;
  linkage.mpi_library = *mpi;
  // Both families have called their library libmpi.so, under many version numbers.
  linkage.family = std::ranges::any_of(libraries, named({"libopen-pal"})) ? open_mpi : mpich;
}

}  // namespace

bool is_elf(const fs::path& file) {
  std::array<char, 4> magic{};
  std::ifstream(file, std::ios::binary).read(magic.data(), magic.size());
  return std::string_view(magic.data(), magic.size()) == "\177ELF";
}

Linkage inspect(const fs::path& program, const Variables& variables) {
  Linkage linkage;
  if (!is_elf(program)) return linkage;
  // Without links in the path, ldd expands $ORIGIN as a real start would.
  Invocation ldd{.words = {"ldd", fs::canonical(program)}, .variables = variables};
  ldd.variables.insert(ldd.variables.end(), {{"LC_ALL", "C"}, {"PATH", environment("PATH") + ":/usr/bin:/bin"}});
  std::vector<fs::path> libraries;
  const int status = read_lines(ldd, [&](const std::string& line) {
    if (line.ends_with("not a dynamic executable") || line.ends_with("statically linked")) linkage.is_static = true;
    constexpr std::string_view arrow = " => ";
    const std::size_t split = line.find(arrow);
    if (!line.starts_with('\t') || split == std::string::npos) return;
    const std::string rest = line.substr(split + arrow.size());
    if (rest == "not found") return linkage.missing.push_back(line.substr(1, split - 1));
    libraries.emplace_back(rest.substr(0, rest.rfind(" (0x")));
  });
  if (status != 0 && !linkage.is_static) {
    throw Error("ldd cannot tell which MPI '" + program.string() + "' uses; start it as `mpiexec tutti exec PROGRAM`");
  }
  find_mpi_among(libraries, linkage);
  return linkage;
}

Linkage ask_mpi4py(const fs::path& python, const Variables& variables) {
  // Its wheels pick an MPI when they are imported, so their files would not tell.
  const std::string question =
      "import mpi4py; mpi4py.rc.initialize = mpi4py.rc.finalize = False; import mpi4py.MPI; "
      "print(open('/proc/self/maps').read())";
  Invocation ask{.words = {python, "-c", question}, .variables = variables};
  ask.variables.emplace_back("MPI4PY_RC_INITIALIZE", "0");
  std::vector<fs::path> libraries;
  read_lines(ask, [&](const std::string& line) {
    const std::size_t start = line.find(" /");
    if (start != std::string::npos && line.find(" r-xp ") < start) libraries.emplace_back(line.substr(start + 1));
  });
  Linkage linkage;
  find_mpi_among(libraries, linkage);
  return linkage;
}

}  // namespace tutti::tools
