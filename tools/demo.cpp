// `tutti demo`: times the example program without and with Tutti, in turns.
#include <fmt/core.h>

#include <sstream>

#include "base/median.hpp"
#include "commands.hpp"
#include "drivers.hpp"
#include "installation.hpp"

namespace tutti::tools {
namespace {

constexpr int demo_ranks = 2;
constexpr int demo_pairs = 5;

/// What the example prints.
struct DemoRun {
  std::string problem;
  std::string answer;
  double seconds = 0;
};

DemoRun run_example(const Invocation& launch) {
  DemoRun run;
  const int status = read_job_lines(launch, [&](const std::string& line) {
    if (auto fields = fields_after("answer ", line); fields && *fields >> run.answer) return;
    if (auto fields = fields_after("time ", line); fields && *fields >> run.seconds) return;
    line.find("diffusion on") != std::string::npos ? void(run.problem = line) : fmt::print(stderr, "{}\n", line);
  });
  if (status != 0 || run.answer.empty() || run.seconds <= 0)
    throw Error(fmt::format("the example ended with status {} and no result; see its messages above", status));
  return run;
}

}  // namespace

void demo(const DemoOptions& options) {
  const InstalledMpi mpi = choose_mpi(options.mpi, options.launching);
  // Both sides are started and placed alike, so that only the library differs.
  Job job{{{own_program("diffusion", mpi), demo_ranks}}, options.launching, read_timed_choices({}).given, false, mpi};
  const Invocation with = launch_command(job);
  job.is_bare = true;
  const Invocation without = launch_command(job);
  fmt::print("{}, started by {}\n", release_of(mpi).title(), with.words[0]);

  std::vector<double> before;
  std::vector<double> after;
  for (int pair = 1; pair <= demo_pairs; ++pair) {
    std::fflush(stdout);
    const DemoRun fast = run_example(with);
    const DemoRun plain = run_example(without);
    if (plain.answer != fast.answer) {
      throw Error(fmt::format("the answers differ, {} without Tutti and {} with it; please report it", plain.answer,
                              fast.answer));
    }
    if (pair == 1) fmt::print("{}\n\n{:<8}{:>15}{:>15}\n", plain.problem, "run", "without Tutti", "with Tutti");
    fmt::print("{:<8}{:>13.3f} s{:>13.3f} s\n", pair, before.emplace_back(plain.seconds),
               after.emplace_back(fast.seconds));
  }
  fmt::print("{:<8}{:>13.3f} s{:>13.3f} s\n\n", "median", median(before), median(after));
  fmt::print(
      "The same binary gave the same answer, and ran {:.2f}x as fast with Tutti.\n"
      "This problem is small, so much of its time is in collectives; a program that spends less there gains less.\n"
      "To time your own program: {} bench -n 4 -- ./app\n",
      median(before) / median(after), command_path().string());
}

}  // namespace tutti::tools
