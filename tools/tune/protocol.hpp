// What `tutti tune` and its MPI driver agree on. The driver is started as
//
//     tune-<mpi> SECONDS COLLECTIVE BYTES [COLLECTIVE BYTES]...
//
// where BYTES is 0 for all sizes. Its rank 0 prints lines that start with a tag from below.
#pragma once

#include <algorithm>
#include <string_view>

namespace tutti::tools {

inline constexpr double default_tune_seconds = 50;

/// A tune of all collectives times some ten thousand batches of calls.
constexpr double batch_seconds_within(double seconds) { return std::clamp(seconds / 15000, 1e-4, 2e-2); }

/// Followed by the share that is done, and what is being measured.
inline constexpr std::string_view progress_tag = "tune-progress";
/// Followed by a line of the tuning file.
inline constexpr std::string_view file_tag = "tune-file";
/// The last line: followed by the measurements made, the calls that time did not allow, the mean gain, and the
/// largest share of the time for which a rank has had no CPU.
inline constexpr std::string_view done_tag = "tune-done";
/// Or else, followed by the cause.
inline constexpr std::string_view failed_tag = "tune-failed";

}  // namespace tutti::tools
