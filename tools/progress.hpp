#pragma once

#include <string>
#include <string_view>

namespace tutti::tools {

/// Shows on stderr how far a job is: as one line that rewrites itself on a terminal, and as a line per stage in a log.
class Progress {
 public:
  explicit Progress(std::string_view activity = "measuring");
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { end(); }

  /// `done` runs from 0 to 1. A log gets `stage` when that changes, and a terminal `detail`.
  void show(double done, std::string_view stage, std::string_view detail);
  void end();

  /// Prints a line of the job's own output, clear of the progress line.
  void pass_on(std::string_view line) const;

 private:
  void erase() const;

  std::string_view activity_;
  bool on_terminal_;
  std::string stage_;
  std::string line_;  ///< on the terminal
};

}  // namespace tutti::tools
