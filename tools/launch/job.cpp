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

void check_linkage(const Job& job, const Linkage& linkage) {
  const bool ranks_search_elsewhere = job.mpi_flags.find("LD_LIBRARY_PATH") != std::string::npos;
  if (!linkage.missing.empty() && !ranks_search_elsewhere) {
    throw Failure(Status::not_found, fmt::format("'{}' needs {}, which is missing; install it, load its module or add "
                                                 "its folder to LD_LIBRARY_PATH",
                                                 job.command[0], linkage.missing[0]));
  }
  // This is no error, since it may be a wrapper that starts the real program.
  if (linkage.is_static) {
    fmt::print(stderr, "tutti: '{}' is statically linked, so Tutti cannot enter it; link it to a shared MPI\n",
               job.command[0]);
  }
}

/// What the launcher starts as each rank. Settings travel as options, because not every launcher sends the environment
/// to other nodes. The program goes by its full path, because Open MPI changes the PATH.
std::vector<std::string> rank_command(const Job& job, const std::filesystem::path& program) {
  std::vector<std::string> words = {command_path(), "exec"};
  if (job.is_bare) words.emplace_back("--bare");
  for (const auto& [name, value] : job.settings)
    words.insert(words.end(), {"--set", fmt::format("{}={}", name, value)});

  std::vector<std::string> command = job.command;
  command[0] = program;
  std::vector<std::string> encoded(command.size());
  std::transform(command.begin(), command.end(), encoded.begin(), encode_word);
  if (encoded != command) words.emplace_back("--encoded");
  words.insert(words.end(), encoded.begin(), encoded.end());
  return words;
}

}  // namespace

Invocation launch_command(const Job& job) {
  const std::vector<std::string> flags = split_flags(job.mpi_flags);
  const std::filesystem::path program = find_program(job.command[0]);
  require_preload();
  Linkage linkage = inspect(program);
  check_linkage(job, linkage);
  if (!linkage.family) linkage = find_hidden_mpi(job.command, program);
  if (linkage.family && !linkage.has_standard_abi()) require_binding(*linkage.family);
  const Launcher launcher = choose_launcher(linkage);

  Invocation launch{.words = {launcher.path}};
  launch.words.insert(launch.words.end(), flags.begin(), flags.end());
  launch.words.insert(launch.words.end(), {"-n", std::to_string(job.ranks)});
  for (const std::string& word : rank_command(job, program)) launch.words.push_back(word);
  if (launcher.family.value_or(open_mpi) == open_mpi) add_open_mpi_defaults(launch, job.ranks, flags);
  if (job.has_one_thread && launcher.family.value_or(mpich) == mpich) bind_to_cores(launch, job.ranks, flags);
  if (launcher.family == open_mpi && !has_host_list(flags)) spare_fabrics(launch, launcher.path, flags);
  return launch;
}

}  // namespace tutti::tools
