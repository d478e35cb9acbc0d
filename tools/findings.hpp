// What a checked run reads of the file that `tutti check --sarif` writes.
#pragma once

#include <string>
#include <vector>

namespace tutti::tools {

struct Explanation {
  std::vector<std::string> places;  ///< "NAME:LINE" of the calls that it is about, without folders
  std::string cause;
};

/// Throws Error unless `tutti check` has written the file.
std::vector<Explanation> read_findings(const std::string& path);

}  // namespace tutti::tools
