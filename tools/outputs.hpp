// The files that a command writes.
#pragma once

#include <list>

#include "base/output_file.hpp"
#include "failure.hpp"
#include "model/tuning.hpp"

namespace tutti::tools {

/// Checks all of them before the work starts.
class Outputs {
 public:
  /// Null for an empty name. Throws Error if the file cannot be written, or another flag names it too.
  const OutputFile* reserve(const std::string& flag, const std::string& name);
  const OutputFile* reserve_svg(const std::string& flag, const std::string& name);

  /// Throws Error if one of them is this input.
  void spare(const std::string& name) const;

 private:
  std::list<std::pair<std::string, OutputFile>> files_;
};

/// What the file holds now, which must not get lost. Throws Error if it is broken.
Tuning earlier_tuning(const OutputFile& file);

}  // namespace tutti::tools
