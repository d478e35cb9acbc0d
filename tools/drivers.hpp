// What `bench` and `tune` have in common: each starts an MPI program of Tutti's own, and reads its answers.
#pragma once

#include <optional>
#include <sstream>

#include "base/collective.hpp"
#include "bench/protocol.hpp"
#include "launch/family.hpp"
#include "launch/job.hpp"

namespace tutti::tools {

/// The MPI that `--mpi` names, or if that is empty, the one of the mpiexec on the PATH.
Family choose_family(const std::string& wanted);

/// One per core, and at least 2.
int usual_ranks();

/// `other_choices` ends the list in its error.
Collective parse_collective(const std::string& name, const std::string& other_choices = "");
/// No names stand for all.
std::vector<Collective> parse_collectives(const std::vector<std::string>& names);

/// The driver's path, its options, and a pair of arguments for each cell. Throws Error if it is not built.
std::vector<std::string> driver_command(std::string_view driver, const Family& family,
                                        const std::vector<double>& options, const std::vector<Cell>& cells);

/// The fields after `tag`. It need not start the line, since launchers can be asked to label their ranks' output.
std::optional<std::istringstream> fields_after(std::string_view tag, const std::string& line);

}  // namespace tutti::tools
