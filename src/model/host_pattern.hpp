#pragma once

#include <string>

namespace tutti {

/// Whether the name, with or without its domain, fits a shell pattern that may have Slurm's ranges, as node[01-16,20].
/// Brackets are the shell's unless they have a comma, or a range with a longer number than a digit.
bool is_host_like(const std::string& pattern, const std::string& host);

}  // namespace tutti
