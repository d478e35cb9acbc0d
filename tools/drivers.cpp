#include "drivers.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/cpus.hpp"
#include "base/text.hpp"
#include "failure.hpp"
#include "installation.hpp"
#include "launch/launcher.hpp"

namespace tutti::tools {

Family choose_family(const std::string& wanted) {
  if (wanted.empty()) return default_family();
  for (const Family& family : families) {
    if (family.name == to_lower(wanted)) return family;
  }
  throw_usage("--mpi cannot be '" + wanted + "'; use openmpi or mpich");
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

std::vector<std::string> driver_command(std::string_view driver, const Family& family,
                                        const std::vector<double>& options, const std::vector<Cell>& cells) {
  require_preload();
  require_binding(family);
  std::vector<std::string> command = {driver_path(driver, family)};
  if (!is_executable(command[0])) throw Error(command[0] + " is missing; build it with `make`");
  for (const double option : options) command.push_back(fmt::to_string(option));
  for (const Cell& cell : cells)
    command.insert(command.end(), {std::string(cell.name()), std::to_string(cell.block_bytes)});
  return command;
}

std::optional<std::istringstream> fields_after(std::string_view tag, const std::string& line) {
  const std::size_t start = line.find(tag);
  if (start == std::string::npos) return std::nullopt;
  return std::istringstream(line.substr(start + tag.size()));
}

}  // namespace tutti::tools
