#pragma once

#include <string>
#include <vector>

#include "profile/profile.hpp"

// The phrases that the summary and the report have in common.

namespace tutti::profile {

/// Such as "34%", or "0.4%".
std::string percent(double share);

/// Such as "1.31×" or "over 100×", with `sign` for the ×.
std::string factor(double gain, std::string_view sign);

/// With three digits, such as "1.50 MiB".
std::string rough_bytes(double bytes);

/// Such as "4-8 KiB". Empty for calls without data.
std::string size_range(const Entry& entry);

/// The share of the entry's time that is waiting, or "?" if that is not known.
std::string waiting_share(const Entry& entry);

/// Such as "staged", or "host (switched off)".
std::string path_of(const Entry& entry);

/// Such as "solver.c:42".
std::string short_place(const Site& site);

/// How much of a rank's collectives it was late for, and what that has cost.
std::string lateness_of(const Profile& profile, int rank);

/// What a profiled job prints at its end.
std::vector<std::string> summary_of(const Profile& profile);

/// Such as "4-8 KiB between nodes". Empty for a race within a node that is for all sizes.
std::string calls_in(const RaceOutcome& race);

}  // namespace tutti::profile
