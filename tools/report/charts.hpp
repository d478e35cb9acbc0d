// The plots of a report, as pieces of HTML. Times are means over the ranks.
#pragma once

#include <span>
#include <string>

#include "profile/profile.hpp"

namespace tutti::tools {

/// A bar for each rank, or for each stretch of them: outside MPI, communicating and waiting.
std::string ranks_chart(const profile::Profile& profile, double longest_seconds);

/// The same for each host, or for the hosts that spend the least and the most in MPI.
std::string nodes_chart(const profile::Profile& profile, double longest_seconds);

/// A group of bars for each function, or for each range of sizes, with one for each profile.
std::string functions_chart(std::span<const profile::Profile* const> profiles);
std::string sizes_chart(std::span<const profile::Profile* const> profiles);

std::string chart_legend(bool with_outside);

/// Such as "rank 3" or "ranks 4 to 7".
std::string name_stretch(std::size_t first, std::size_t count);

struct ExtremeRank {
  std::size_t rank;
  std::string label;
};

/// Those that a mean over a stretch of ranks would hide.
std::vector<ExtremeRank> extreme_ranks(const profile::Profile& profile);

}  // namespace tutti::tools
