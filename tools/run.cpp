// `tutti run`: becomes the MPI's launcher, so that output, signals and the exit status need no relaying.
#include <algorithm>
#include <charconv>
#include <span>

#include "commands.hpp"
#include "failure.hpp"
#include "installation.hpp"
#include "launch/job.hpp"
#include "profile/job_files.hpp"

namespace tutti::tools {
namespace {

/// Reads `-n N PROGRAM ARGS`.
JobPart read_part(std::span<const std::string> words) {
  JobPart part;
  const auto is_count = [&](const std::string& text) {
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), part.ranks);
    return error == std::errc{} && *rest == '\0' && part.ranks >= 1 && part.ranks <= most_ranks;
  };
  if (words.size() < 3 || (words[0] != "-n" && words[0] != "-np") || !is_count(words[1]) || words[2].starts_with('-')) {
    throw_usage(
        "a further program has to follow as `: -n N PROGRAM`; if the colon is an argument, write `--` before "
        "the first program");
  }
  part.command.assign(words.begin() + 2, words.end());
  return part;
}

/// A colon that is followed by a flag starts another program, as under mpiexec.
std::vector<JobPart> parts_of(const RunOptions& options) {
  const std::vector<std::string>& words = options.command;
  const auto next_colon = [&](auto from) {
    const auto parts = [](const std::string& word, const std::string& next) {
      return word == ":" && next.starts_with('-');
    };
    return options.is_one_program ? words.end() : std::adjacent_find(from, words.end(), parts);
  };
  auto end = next_colon(words.begin() + 1);
  std::vector<JobPart> parts = {{{words.begin(), end}, options.ranks}};
  while (end != words.end()) {
    const auto start = end + 1;
    end = next_colon(start);
    parts.push_back(read_part({start, end}));
  }
  return parts;
}

}  // namespace

void run(const RunOptions& options) {
  if (options.command.empty()) throw_usage("no program to run; write `tutti run -n N PROGRAM`");
  if (options.ranks == 0) throw_usage("the number of ranks is missing; write `tutti run -n N PROGRAM`");
  const std::vector<JobPart> parts = parts_of(options);
  const Choices choices = read_choices(options.shared);
  if (choices.settings.shared_heap) require_allocator();
  profile::JobFiles::reserve(choices.settings.profile, choices.settings.trace);
  become(launch_command({parts, options.launching, choices.given}));
}

}  // namespace tutti::tools
