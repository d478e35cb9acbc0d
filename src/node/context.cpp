#include "node/context.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace tutti {
static size_t knob(const char* n, size_t d) { return getenv(n) ? atol(getenv(n)) : d; }
static size_t LO = knob("X_LO", 8192), HI = knob("X_HI", 32768), DIV = knob("X_DIV", 8);

std::size_t Context::piece_bytes(std::size_t total_bytes, std::size_t readers, std::size_t unit_bytes) const {
  std::size_t piece = chunk_bytes / readers;
  if (chunk_bytes == 0) piece = std::clamp(total_bytes / DIV, LO, HI);
  // Half a step at most, which leaves room for labels and padding.
  piece = std::min(piece, Ring::step_bytes / 2 / readers);
  const std::size_t whole_lines = std::lcm(unit_bytes, line_bytes);
  return std::max(round_down(piece, piece >= whole_lines ? whole_lines : unit_bytes), unit_bytes);
}

}  // namespace tutti
