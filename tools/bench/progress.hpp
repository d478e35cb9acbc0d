#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "bench/protocol.hpp"

namespace tutti::tools {

/// Shows on stderr how far the job is: as one line that rewrites itself on a terminal, and as a line per collective
/// in a log.
class Progress {
 public:
  explicit Progress(std::span<const Cell> cells);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  void finish_cell();

  /// Prints a line of the job's own output, clear of the progress line.
  void pass_on(std::string_view line) const;

 private:
  void draw() const;
  void erase() const;

  std::span<const Cell> cells_;
  std::size_t done_ = 0;
  bool on_terminal_;
};

}  // namespace tutti::tools
