#pragma once

#include <chrono>
#include <string_view>

#include "check/compare.hpp"
#include "check/notice.hpp"

// The text of reports. Every line starts with "tutti: ", and ranks are those of the job.

namespace tutti::check {

struct Vocabulary {
  std::span<const std::string_view> functions;  ///< names, by Site::function
  std::string plug_in_folder;
  /// A command that prints the static checker's findings for the source lines appended to it. Empty if there is none.
  std::vector<std::string> explainer;
};

std::string report_error(const Finding& finding, const Vocabulary& vocabulary);

std::string report_notices(std::span<const Notice> notices, const Vocabulary& vocabulary);

struct Hang {
  Record call;
  std::span<const int> members;
  std::chrono::seconds waited;
};

/// Says which members have entered the call, and where the others are. Empty if all have entered it.
std::string report_hang(const Hang& hang, std::span<const Snapshot> snapshots, const Vocabulary& vocabulary);

}  // namespace tutti::check
