// `tutti report`: one profile, or two to compare, as a page.
#include <fmt/core.h>

#include "commands.hpp"
#include "installation.hpp"
#include "outputs.hpp"
#include "profile/file.hpp"
#include "profile/job_files.hpp"
#include "profile/wording.hpp"
#include "report/page.hpp"
#include "report/partition.hpp"

namespace tutti::tools {
namespace {

profile::Profile read_latest_profile(const std::string& path) {
  if (std::filesystem::is_directory(path)) return profile::PartialProfile(path).read(Locator(plug_in_folder()));
  const profile::PartialProfile partial = profile::PartialProfile::beside(path);
  if (!partial.is_newer_than(path)) return profile::read_profile(path);
  fmt::print(stderr, "tutti: the job has not come to its end, so this is its profile so far, from {}\n",
             partial.folder().string());
  return partial.read(Locator(plug_in_folder()));
}

std::string host_file_for(const profile::Profile& profile) {
  const RankPlacement actual = actual_placement(profile);
  if (actual.bytes_between_hosts == 0)
    throw_usage("the profile shows no messages between hosts, so no placement is better; leave --placement out");
  const auto is_name = [](const std::string& host) {
    return !host.empty() && std::ranges::all_of(host, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
    });
  };
  if (!std::ranges::all_of(actual.hosts, is_name))
    throw_usage("a rank's host is missing from the profile or is no host name; profile a whole run");
  const RankPlacement advised = advised_placement(profile);
  fmt::print(stderr, "tutti: {} cross the network with this placement, where {} did\n",
             profile::rough_bytes(advised.bytes_between_hosts), profile::rough_bytes(actual.bytes_between_hosts));
  return advised.to_host_file();
}

}  // namespace

void report(const ReportOptions& options) {
  if (options.profiles.empty() || options.profiles.size() > 2)
    throw_usage(
        "a report takes one profile, or two to compare; write `tutti report PROFILE [PROFILE] --output FILE.html`");
  std::vector<NamedProfile> profiles;
  for (const std::string& path : options.profiles)
    profiles.push_back({path, as_usage([&] { return read_latest_profile(path); })});
  Outputs outputs;
  const std::string& last = options.profiles.back();
  const std::string beside =
      std::filesystem::path(last.substr(0, last.find_last_not_of('/') + 1)).replace_extension(".html");
  const OutputFile& file = *outputs.reserve("--output", options.output.empty() ? beside : options.output);
  const OutputFile* hosts = outputs.reserve("--placement", options.placement);
  for (const std::string& path : options.profiles) outputs.spare(path);
  if (hosts != nullptr) hosts->write(host_file_for(profiles.back().profile));
  file.write(to_page(profiles));
  if (!file.is_stream()) fmt::print("{}\n", file.path().string());
}

}  // namespace tutti::tools
