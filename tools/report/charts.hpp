// The plots of a report, as pieces of HTML. Times are means over the ranks.
#pragma once

#include <span>
#include <string>

#include "profile/profile.hpp"

namespace tutti::tools {

/// A bar for each rank, or for each stretch of them: outside MPI, communicating and waiting.
std::string ranks_chart(const profile::Profile& profile, double longest_seconds);

/// A group of bars for each function, or for each range of sizes, with one for each profile.
std::string functions_chart(std::span<const profile::Profile* const> profiles);
std::string sizes_chart(std::span<const profile::Profile* const> profiles);

std::string chart_legend(bool with_outside);

}  // namespace tutti::tools
