// `tutti report`: one profile, or two to compare, as a page.
#include <fmt/core.h>

#include "commands.hpp"
#include "outputs.hpp"
#include "profile/file.hpp"
#include "report/page.hpp"

namespace tutti::tools {

void report(const ReportOptions& options) {
  if (options.profiles.empty() || options.profiles.size() > 2)
    throw_usage(
        "a report takes one profile, or two to compare; write `tutti report PROFILE [PROFILE] --output FILE.html`");
  std::vector<NamedProfile> profiles;
  for (const std::string& path : options.profiles)
    profiles.push_back({path, as_usage([&] { return profile::read_profile(path); })});
  Outputs outputs;
  const std::string beside = std::filesystem::path(options.profiles.back()).replace_extension(".html");
  const OutputFile& file = *outputs.reserve("--output", options.output.empty() ? beside : options.output);
  for (const std::string& path : options.profiles) outputs.spare(path);
  file.write(to_page(profiles));
  if (!file.is_stream()) fmt::print("{}\n", file.path().string());
}

}  // namespace tutti::tools
