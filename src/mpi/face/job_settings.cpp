#include "mpi/face/job_settings.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "mpi/face/host.hpp"
#include "team/algorithms.hpp"

namespace tutti::mpi {

std::optional<Settings> agree_on_settings() {
  Settings settings;
  std::string fault;
  try {
    settings.read_environment();
    check_settings(settings);
  } catch (const Error& error) {
    fault = error.what();
  }

  // One maximum answers everything: a value is the same everywhere if its maximum mirrors that of its negative.
  const HostBootstrap world(MPI_COMM_WORLD);
  const std::int64_t seniority = world.size() - world.rank();
  std::vector<std::int64_t> facts;
  for (const Setting& setting : setting_table()) {
    const auto digest = static_cast<std::int64_t>(std::hash<std::string>{}(setting.print(settings)) >> 1);
    facts.insert(facts.end(), {digest, -digest});
  }
  const std::size_t at_fault = facts.size();
  facts.insert(facts.end(), {fault.empty() ? 0 : seniority, settings.summary});
  require(
      host.Allreduce(MPI_IN_PLACE, facts.data(), static_cast<int>(facts.size()), MPI_INT64_T, MPI_MAX, MPI_COMM_WORLD),
      "MPI_Allreduce");

  if (facts[at_fault] != 0) {
    if (facts[at_fault] == seniority) say(fault + "; running without Tutti");
    return std::nullopt;
  }
  for (std::size_t i = 0; i < setting_table().size(); ++i) {
    const Setting& setting = setting_table()[i];
    if (!setting.same_on_all_ranks || facts[2 * i] == -facts[2 * i + 1]) continue;
    if (world.rank() == 0)
      say(setting.variable() + " differs between ranks; set it alike on all; running without Tutti");
    return std::nullopt;
  }
  settings.summary = facts.back() != 0;
  return settings;
}

}  // namespace tutti::mpi
