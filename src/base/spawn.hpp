#pragma once

#include <string>
#include <vector>

namespace tutti {

/// The lines that a program prints, or none if it cannot be run. Its environment is empty, so it runs without Tutti.
std::vector<std::string> output_of(const std::vector<std::string>& command);

}  // namespace tutti
