#pragma once

#include <span>
#include <string_view>

#include "base/collective.hpp"
#include "base/settings.hpp"
#include "coll/shm/algorithm.hpp"

namespace tutti {

/// An on-node algorithm and the collective that it serves.
struct TableEntry {
  Collective collective;
  const Algorithm* algorithm;
};

/// Every algorithm, in the order of the collectives.
std::span<const TableEntry> algorithm_table();

/// The `run` of that entry of the table under the setting `brake`.
decltype(Algorithm::run) braked_run(std::size_t entry);

/// Throws Error, naming the choices, if the collective has no such algorithm.
const TableEntry& find_algorithm(Collective collective, std::string_view name);

/// Throws Error unless every algorithm and file that the settings name exists, and this CPU has the instruction set
/// that they name.
void check_settings(const Settings& settings);

}  // namespace tutti
