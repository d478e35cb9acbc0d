// `tutti run`: becomes the MPI's launcher, so that output, signals and the exit status need no relaying.
#include "commands.hpp"
#include "failure.hpp"
#include "installation.hpp"
#include "launch/job.hpp"
#include "profile/job_files.hpp"

namespace tutti::tools {

void run(const RunOptions& options) {
  if (options.command.empty()) throw_usage("no program to run; write `tutti run -n N PROGRAM`");
  if (options.ranks == 0) throw_usage("the number of ranks is missing; write `tutti run -n N PROGRAM`");
  const Choices choices = read_choices(options.shared);
  if (choices.settings.shared_heap) require_allocator();
  profile::JobFiles::reserve(choices.settings.profile, choices.settings.trace);
  become(launch_command(
      {.command = options.command, .ranks = options.ranks, .mpi_flags = options.mpi_flags, .settings = choices.given}));
}

}  // namespace tutti::tools
