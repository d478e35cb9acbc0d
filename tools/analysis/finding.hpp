#pragma once

#include "analysis/variance.hpp"

namespace tutti::analysis {

enum class Rule : char { order, root, op, datatype, communicator, every_thread, unordered_threads };

struct Note {
  Location location;
  std::string text;
};

struct Finding {
  Rule rule;
  Location location;  ///< of the collective
  std::string message;
  Note cause;                   ///< the condition or directive
  std::vector<Note> notes;      ///< further ones
  std::vector<Location> calls;  ///< the other calls that it is about, and those that lead to the collective
  bool is_doubtful = false;
};

/// The findings that no comment suppresses.
class Findings {
 public:
  /// It takes the place of an earlier one of that rule for the same collective and calls, unless that is surer.
  void add(Finding finding);

  /// By file and line, the doubtful ones last.
  std::vector<Finding> sorted() const;

 private:
  bool is_suppressed(const Location& location);

  std::map<std::tuple<Location, Location, Rule>, Finding> findings_;
  std::map<Name, std::vector<std::string>> lines_;
};

/// Adds notes that say where a value that varies comes from, and how sure that is.
void explain_variance(Finding& finding, const Variance& variance, const Node& value);

inline std::string quoted(Name text) { return '\'' + *text + '\''; }

}  // namespace tutti::analysis
