#include "drivers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/cpus.hpp"
#include "base/text.hpp"
#include "failure.hpp"
#include "installation.hpp"

namespace tutti::tools {

Choices read_timed_choices(const SharedOptions& options) {
  Choices choices = read_choices(options);
  if (!choices.settings.enable) throw_usage("with enable=off there is no Tutti to time; unset TUTTI_ENABLE");
  return choices;
}

int usual_ranks() { return std::max(2, usable_cores()); }

Collective parse_collective(const std::string& name, const std::string& other_choices) {
  const std::string lower = to_lower(name);
  const std::optional<Collective> known = find_collective(lower.substr(lower.starts_with("mpi_") ? 4 : 0));
  if (!known)
    throw_usage("there is no collective '" + name + "'; use some of " + join(collective_names, ", ") + other_choices);
  return *known;
}

std::vector<Collective> parse_collectives(const std::vector<std::string>& names) {
  if (names.empty()) return {all_collectives.begin(), all_collectives.end()};
  std::vector<Collective> collectives;
  for (const std::string& name : names) {
    if (const Collective collective = parse_collective(name); std::ranges::count(collectives, collective) == 0)
      collectives.push_back(collective);
  }
  return collectives;
}

std::vector<std::string> own_program(std::string_view name, const InstalledMpi& mpi) {
  const std::string module = own_program_path(name, mpi.family);
  if (!std::filesystem::exists(module)) throw Error(module + " is missing; build it with `make`");
  return {loader_path(), mpi.library, module};
}

std::vector<std::string> driver_command(std::string_view driver, const InstalledMpi& mpi,
                                        const std::vector<double>& options, const std::vector<Cell>& cells) {
  std::vector<std::string> command = own_program(driver, mpi);
  for (const double option : options) command.push_back(fmt::to_string(option));
  for (const Cell& cell : cells)
    command.insert(command.end(), {std::string(cell.name()), std::to_string(cell.block_bytes)});
  return command;
}

int read_job_lines(const Invocation& launch, const std::function<void(const std::string&)>& on_line) {
  std::string complaint;
  const int status = read_lines(launch, [&](const std::string& line) {
    const auto rest = fields_after("tutti: ", line);
    if (rest && line.find("is a job of its own") != std::string::npos) complaint = rest->str();
    if (complaint.empty()) on_line(line);
  });
  if (!complaint.empty()) throw Error(complaint);
  return status;
}

std::optional<std::istringstream> fields_after(std::string_view tag, const std::string& line) {
  const std::size_t start = line.find(tag);
  if (start == std::string::npos) return std::nullopt;
  return std::istringstream(line.substr(start + tag.size()));
}

}  // namespace tutti::tools
