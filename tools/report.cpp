// `tutti report`: one profile, or two to compare, as a page.
#include <fmt/core.h>

#include "base/output_file.hpp"
#include "commands.hpp"
#include "failure.hpp"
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
  const OutputFile file(options.output.empty()
                            ? std::filesystem::path(options.profiles.back()).replace_extension(".html").string()
                            : options.output);
  for (const std::string& path : options.profiles) {
    if (std::error_code ignored; std::filesystem::equivalent(path, file.path(), ignored))
      throw_usage("the page would replace the profile '" + path + "'; give another --output");
  }
  file.write(to_page(profiles));
  if (!file.is_stream()) fmt::print("{}\n", file.path().string());
}

}  // namespace tutti::tools
