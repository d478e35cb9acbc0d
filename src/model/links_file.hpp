#pragma once

#include <optional>
#include <set>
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

  /// The costs for a job whose ranks run on the nodes with these host names. Throws Error if there are too many nodes,
  /// or if a heading names them.
  Costs costs(std::span<const std::string> host_of_rank) const;

  /// A canonical text, which is the same for files that mean the same.
  std::string print() const;

  /// Those whose rule names no host or rank of such a job.
  std::vector<int> unused_lines(std::span<const std::string> host_of_rank) const;

  struct Rule {
    std::string from;
    std::string to;
    std::optional<int> rank;  ///< set if one end is a rank; the rate is then that rank's own
    float seconds_per_byte = 0;
    std::optional<float> latency_seconds;
    int line = 0;
  };
  const std::vector<Rule>& rules() const { return rules_; }

  /// A title, or the names of the columns.
  struct Heading {
    std::vector<std::string> words;
    int line;
  };
  const std::vector<Heading>& headings() const { return headings_; }

 private:
  static Rule parse_rule(const std::vector<std::string>& words);
  void refuse_headings_among(const std::set<std::string>& hosts) const;

  std::vector<Heading> headings_;
  std::vector<Rule> rules_;
};

}  // namespace tutti
