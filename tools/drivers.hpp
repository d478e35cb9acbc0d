// What `bench`, `tune` and `demo` have in common: each starts an MPI program of Tutti's own, and reads its answers.
#pragma once

#include <optional>
#include <sstream>

#include "base/collective.hpp"
#include "bench/protocol.hpp"
#include "launch/job.hpp"
#include "shared_options.hpp"

namespace tutti::tools {

/// As `read_choices`, for a command that times Tutti, which must therefore be on.
Choices read_timed_choices(const SharedOptions& options);

/// One per core, and at least 2.
int usual_ranks();

/// `other_choices` ends the list in its error.
Collective parse_collective(const std::string& name, const std::string& other_choices = "");
/// No names stand for all.
std::vector<Collective> parse_collectives(const std::vector<std::string>& names);

/// The command that runs one of Tutti's MPI programs on this MPI. Throws Error if it is not built.
std::vector<std::string> own_program(std::string_view name, const InstalledMpi& mpi);

/// That, with its options and a pair of arguments for each cell.
std::vector<std::string> driver_command(std::string_view driver, const InstalledMpi& mpi,
                                        const std::vector<double>& options, const std::vector<Cell>& cells);

/// As `read_lines`. Throws Error if Tutti has said that each rank is a job of its own, whose figures would be wrong.
int read_job_lines(const Invocation& launch, const std::function<void(const std::string&)>& on_line);

/// The fields after `tag`. It need not start the line, since launchers can be asked to label their ranks' output.
std::optional<std::istringstream> fields_after(std::string_view tag, const std::string& line);

}  // namespace tutti::tools
