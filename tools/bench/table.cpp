#include <fmt/core.h>

#include "base/text.hpp"
#include "bench/results.hpp"

namespace tutti::tools {

std::string to_table(const BenchResults& results) {
  std::string text = fmt::format("Tutti against {}; median microseconds per call\n\n", results.conditions());
  text += fmt::format("{:<20}{:>12}{:>13}{:>13}{:>10}\n", "call", "block", "tutti", "host", "speed-up");
  for (const Timing& timing : results.timings) {
    const Cell& cell = timing.cell;
    text += fmt::format("{:<20}{:>12}{:>13.3f}{:>13.3f}{:>9.2f}x\n", cell.name(),
                        cell.block_bytes == 0 ? "-" : format_bytes(cell.block_bytes), timing.tutti_us, timing.host_us,
                        timing.speedup());
  }
  text += '\n';
  for (const PathCount& path : results.paths) {
    if (path.algorithm != "host" || path.reason == "trial of a race") continue;
    text += fmt::format("Tutti passed {} calls of {} to the MPI: {}\n", path.calls, path.collective, path.reason);
  }
  const std::size_t cells = results.timings.size();
  return text + fmt::format("geometric mean {:.2f}x over {} cell{}; worst {:.2f}x ({})\n", results.geometric_mean(),
                            cells, cells > 1 ? "s" : "", results.worst().speedup(), describe(results.worst().cell));
}

}  // namespace tutti::tools
