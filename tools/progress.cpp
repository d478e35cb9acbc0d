#include "progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "process.hpp"

namespace tutti::tools {

Progress::Progress(std::string_view activity)
    : activity_(activity), on_terminal_(isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb") {}

void Progress::show(double done, std::string_view stage, std::string_view detail) {
  done = std::clamp(done, 0.0, 1.0);
  if (on_terminal_) {
    constexpr std::size_t width = 24;
    erase();
    line_ = fmt::format("[{:.<{}}] {}", std::string(static_cast<std::size_t>(width * done), '#'), width, detail);
    std::fputs(line_.c_str(), stderr);
  } else if (stage != stage_) {
    fmt::print(stderr, "[{:3}%] {} {}\n", static_cast<int>(100 * done), activity_, stage_ = stage);
  }
}

void Progress::end() {
  erase();
  line_.clear();
}

void Progress::pass_on(std::string_view line) const {
  erase();
  fmt::print(stderr, "{}\n{}", line, line_);
}

void Progress::erase() const {
  if (!line_.empty()) std::fputs("\r\033[K", stderr);
}

}  // namespace tutti::tools
