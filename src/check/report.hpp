#pragma once

#include <chrono>
#include <string_view>

#include "check/compare.hpp"

// The text of reports. Every line starts with "tutti: ", and ranks are those of the job.

namespace tutti::check {

struct Vocabulary {
  std::span<const std::string_view> functions;  ///< by the face's numbers
  /// A command that prints what the static checker has found about the places that follow it, if there is one.
  std::vector<std::string> explainer;
};

std::string report_error(const Finding& finding, const Vocabulary& vocabulary);

struct Hang {
  Record call;
  std::span<const int> members;
  std::chrono::seconds waited;
};

/// Which members have come to the call, and where the others are. Empty if all have come.
std::string report_hang(const Hang& hang, std::span<const Snapshot> snapshots, const Vocabulary& vocabulary);

}  // namespace tutti::check
