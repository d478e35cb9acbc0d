#pragma once

#include "analysis/finding.hpp"

namespace tutti::analysis {

/// As a compiler prints them.
std::string as_warnings(const std::vector<Finding>& findings);

/// A log in SARIF 2.1.0. Each result has the properties `places` and `cause`, which a checked run reads.
std::string as_sarif(const std::vector<Finding>& findings);

}  // namespace tutti::analysis
