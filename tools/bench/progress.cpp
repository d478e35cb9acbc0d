#include "bench/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>

#include "bench/results.hpp"
#include "process.hpp"

namespace tutti::tools {

Progress::Progress(std::span<const Cell> cells)
    : cells_(cells), on_terminal_(isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb") {
  draw();
}

void Progress::finish_cell() {
  ++done_;
  erase();
  draw();
}

void Progress::pass_on(std::string_view line) const {
  erase();
  fmt::print(stderr, "{}\n", line);
  if (on_terminal_) draw();
}

void Progress::draw() const {
  if (done_ == cells_.size()) return;
  const Cell& cell = cells_[done_];
  if (on_terminal_) {
    constexpr std::size_t width = 24;
    const std::string bar(width * done_ / cells_.size(), '#');
    fmt::print(stderr, "[{:.<{}}] {}/{} {}", bar, width, done_ + 1, cells_.size(), describe(cell));
  } else if (done_ == 0 || cells_[done_ - 1].collective != cell.collective) {
    fmt::print(stderr, "[{:3}%] measuring {}\n", 100 * done_ / cells_.size(), name_of(cell.collective));
  }
}

void Progress::erase() const {
  if (on_terminal_) std::fputs("\r\033[K", stderr);
}

}  // namespace tutti::tools
