#pragma once

#include <span>
#include <string_view>

#include "base/collective.hpp"
#include "base/settings.hpp"
#include "coll/shm/algorithm.hpp"

namespace tutti {

/// One way to run one collective.
struct TableEntry {
  Collective collective;
  const Algorithm* algorithm;
};

/// Every algorithm, in the order of the collectives.
std::span<const TableEntry> algorithm_table();

/// Throws Error, naming the choices, if the collective has no such algorithm.
const TableEntry& find_algorithm(Collective collective, std::string_view name);

/// Throws Error unless each algorithm and file that the settings name is there, and this CPU has their instruction set.
void check_settings(const Settings& settings);

}  // namespace tutti
