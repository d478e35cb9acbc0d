#include "launch/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "failure.hpp"
#include "installation.hpp"
#include "launch/fabrics.hpp"
#include "launch/hidden_mpi.hpp"
#include "launch/launcher.hpp"
#include "launch/placement.hpp"
#include "launch/words.hpp"

namespace tutti::tools {
namespace {

void check_linkage(const Launching& launching, const std::string& program, const Linkage& linkage) {
  const bool ranks_search_elsewhere =
      (launching.launcher + launching.flags).find("LD_LIBRARY_PATH") != std::string::npos;
  if (!linkage.missing.empty() && !ranks_search_elsewhere) {
    throw Failure(Status::not_found, fmt::format("'{}' needs {}, which is missing; install it, load its module or add "
                                                 "its folder to LD_LIBRARY_PATH",
                                                 program, linkage.missing[0]));
  }
  // This is no error, since it may be a wrapper that starts the real program.
  if (linkage.is_static) {
    fmt::print(stderr, "tutti: '{}' is statically linked, so Tutti cannot enter it; link it to a shared MPI\n",
               program);
  }
}

/// What the launcher starts as each rank. Settings travel as options, because not every launcher sends the environment
/// to other nodes. The program goes by its full path, because Open MPI changes the PATH.
std::vector<std::string> rank_command(const Job& job, std::vector<std::string> command) {
  std::vector<std::string> words = {command_path(), "exec"};
  if (job.is_bare) words.emplace_back("--bare");
  for (const auto& [name, value] : job.settings)
    words.insert(words.end(), {"--set", fmt::format("{}={}", name, value)});

  command[0] = find_program(command[0]);
  std::vector<std::string> encoded(command.size());
  std::transform(command.begin(), command.end(), encoded.begin(), encode_word);
  if (encoded != command) words.emplace_back("--encoded");
  words.insert(words.end(), encoded.begin(), encoded.end());
  return words;
}

/// The MPI of the job's programs, as far as they show it.
Linkage linkage_of(const Job& job) {
  Linkage common;
  for (const JobPart& part : job.parts) {
    const std::filesystem::path program = find_program(part.command[0]);
    Linkage linkage = inspect(program);
    check_linkage(job.launching, part.command[0], linkage);
    if (!linkage.family) linkage = find_hidden_mpi(part.command, program);
    if (!linkage.family) continue;
    const bool has_two_abis = common.has_standard_abi() != linkage.has_standard_abi();
    if (common.family && (has_two_abis ? common.family != linkage.family
                                       : !std::filesystem::equivalent(common.mpi_library, linkage.mpi_library))) {
      throw Error(fmt::format("the job has programs of two MPIs, {} and {}; link all to one",
                              common.mpi_library.string(), linkage.mpi_library.string()));
    }
    if (!linkage.has_standard_abi()) require_binding(*linkage.family);
    if (!common.family) common = linkage;
  }
  return common;
}

std::vector<std::string> all_flags(const Launching& launching) {
  const std::optional<Launcher> named = named_launcher(launching);
  std::vector<std::string> flags = named ? named->flags : std::vector<std::string>();
  std::ranges::copy(split_flags("--mpi-flags", launching.flags), std::back_inserter(flags));
  return flags;
}

}  // namespace

bool may_span_nodes(const Launching& launching) {
  const std::optional<Launcher> named = named_launcher(launching);
  return (named && !named->family) || has_host_list(all_flags(launching));
}

Invocation launch_command(const Job& job) {
  const std::vector<std::string> flags = all_flags(job.launching);
  const Linkage linkage = job.mpi ? job.mpi->linkage() : linkage_of(job);
  require_preload();
  const std::optional<Launcher> named = named_launcher(job.launching);
  const Launcher launcher = named ? *named : choose_launcher(linkage);

  Invocation launch{.words = {launcher.path}};
  std::ranges::copy(flags, std::back_inserter(launch.words));
  int ranks = 0;
  for (const JobPart& part : job.parts) {
    if (ranks > 0) launch.words.emplace_back(":");
    ranks += part.ranks;
    launch.words.insert(launch.words.end(), {"-n", std::to_string(part.ranks)});
    std::ranges::copy(rank_command(job, part.command), std::back_inserter(launch.words));
  }
  // A launcher that is no MPI's places the ranks itself.
  if (named && !named->family) return launch;
  if (launcher.family.value_or(open_mpi) == open_mpi) add_open_mpi_defaults(launch, ranks, flags);
  if (job.mpi && launcher.family.value_or(mpich) == mpich && can_bind(launcher)) bind_to_cores(launch, ranks, flags);
  if (launcher.family == open_mpi && !has_host_list(flags)) spare_fabrics(launch, launcher.path, flags);
  return launch;
}

}  // namespace tutti::tools
