#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/costs.hpp"

namespace tutti {

/// The user's description of a cluster's links. docs/formats.md has the format.
class LinksFile {
 public:
  /// Each throws Error, naming the line and the cause.
  explicit LinksFile(std::string_view text);
  static LinksFile read(const std::string& path);

  /// For a job whose ranks run on these hosts. Throws Error if they are too many.
  Costs costs(std::span<const std::string> host_of_rank) const;

  /// The same for files that mean the same.
  std::string print() const;

 private:
  struct Rule {
    std::string from;
    std::string to;
    std::optional<int> rank;  ///< if one end is a rank, whose own rate this is
    float seconds_per_byte = 0;
    std::optional<float> latency_seconds;
  };

  static Rule parse_rule(const std::vector<std::string>& words);

  std::vector<Rule> rules_;
};

}  // namespace tutti
