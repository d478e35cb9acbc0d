// The table and the plot of a program's runs.
#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "bench/program.hpp"
#include "launch/words.hpp"
#include "markup.hpp"

namespace tutti::tools {
namespace {

std::string interval_of(const Speedup& speedup) { return fmt::format("{:.2f} to {:.2f}", speedup.low, speedup.high); }

std::string advised_command(const ProgramResults& results) {
  std::vector<std::string> words = {"tutti", "run"};
  words.insert(words.end(), results.best()->flags.begin(), results.best()->flags.end());
  for (const auto& [name, value] : results.settings)
    words.insert(words.end(), {"--set", fmt::format("{}={}", name, value)});
  const auto& [launcher, flags] = results.launching;
  if (!launcher.empty()) words.insert(words.end(), {"--launcher", launcher});
  if (!flags.empty()) words.insert(words.end(), {"--mpi-flags", flags});
  words.insert(words.end(), {"-n", std::to_string(results.ranks)});
  words.insert(words.end(), results.command.begin(), results.command.end());
  return shell_line(words);
}

std::string conclusion_of(const ProgramResults& results) {
  const Speedup gain = results.speedup(*results.best());
  if (results.verdict() == "faster")
    return fmt::format("Tutti makes this job {:.2f}x as fast ({})", gain.mean, interval_of(gain));
  if (results.verdict() == "slower")
    return fmt::format("Tutti slows this job down, to {:.2f}x ({})", gain.mean, interval_of(gain));
  return fmt::format("No clear difference: {:.2f}x ({})", gain.mean, interval_of(gain));
}

}  // namespace

std::string to_table(const ProgramResults& results) {
  std::string table = fmt::format("{} on {} ranks; {} rounds of whole runs, start-up included\n\n",
                                  shell_line(results.command), results.ranks, results.modes.front().seconds.size());
  table += fmt::format("{:<28}{:>10}{:>10}   {}\n", "mode", "mean", "speed-up", "95% interval");
  for (const Mode& mode : results.modes) {
    table += fmt::format("{:<28}", mode.name());
    table += mode.failure != 0 ? fmt::format("failed with status {}", mode.failure)
                               : fmt::format("{:>10}", format_seconds(mode.mean_seconds()));
    if (mode.has_tutti && mode.failure == 0)
      table += fmt::format("{:>9.2f}x   {}", results.speedup(mode).mean, interval_of(results.speedup(mode)));
    table += '\n';
  }
  table += '\n' + conclusion_of(results) + ". ";
  if (results.verdict() == "faster") return table + "Use:\n  " + advised_command(results) + '\n';
  return table + (results.verdict() == "slower" ? "Run it without.\n" : "More --rounds narrow the interval.\n") +
         "`tutti run --profile FILE` shows how much of it is MPI.\n";
}

std::string to_svg(const ProgramResults& results) {
  constexpr double left = 220;
  constexpr double bars_width = 380;
  constexpr double row_height = 34;
  double longest = 0;
  for (const Mode& mode : results.modes) {
    for (const double seconds : mode.seconds) longest = std::max(longest, seconds);
  }
  std::string svg = text({28, 40}, conclusion_of(results), {.size = 20, .colour = ink, .bold = true}) +
                    text({28, 63}, "Bars are geometric means, and ticks single runs; shorter is better.", {.size = 13});
  double top = 84;
  for (const Mode& mode : results.modes) {
    const auto x = [&](double seconds) { return left + bars_width * seconds / longest; };
    svg += text({left - 10, top + 16}, mode.name(), {.size = 13, .colour = ink, .anchor = "end"});
    std::string label = "failed";
    if (mode.failure == 0) {
      svg += box({left, top}, {x(mode.mean_seconds()) - left, 22}, mode.has_tutti ? tutti_colour : host_colour);
      for (const double seconds : mode.seconds) svg += line({{x(seconds), top + 5}, {x(seconds), top + 17}}, ink, 1);
      label = format_seconds(mode.mean_seconds());
      if (mode.has_tutti)
        label += fmt::format(", {:.2f}× ({})", results.speedup(mode).mean, interval_of(results.speedup(mode)));
    }
    svg +=
        text({left + bars_width + 12, top + 16}, label, {.size = 12, .colour = mode.failure != 0 ? loss_colour : ink});
    top += row_height;
  }
  return picture({left + bars_width + 220, top + 16}, shell_line(results.command), svg);
}

}  // namespace tutti::tools
