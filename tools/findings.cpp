#include "findings.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/error.hpp"
#include "commands.hpp"

namespace tutti::tools {

std::vector<Explanation> read_findings(const std::string& path) {
  const auto refusal = [&](const std::string& cause) {
    return Error(
        fmt::format("cannot read findings from '{}' ({}); name a file from `tutti check --sarif`", path, cause));
  };
  std::ifstream file(path);
  if (!file) throw refusal(std::generic_category().message(errno));
  if (!std::filesystem::is_regular_file(path)) throw refusal("it is no regular file");
  std::vector<Explanation> explanations;
  try {
    const nlohmann::json log = nlohmann::json::parse(file);
    const nlohmann::json& run = log.at("runs").at(0);
    if (run.at("tool").at("driver").at("name") != "tutti") throw refusal("another tool has written it");
    for (const nlohmann::json& result : run.at("results")) {
      const nlohmann::json& own = result.at("properties");
      explanations.push_back({own.at("places"), own.at("cause")});
    }
  } catch (const nlohmann::json::parse_error& error) {
    throw refusal(fmt::format("it is not JSON at byte {}", error.byte));
  } catch (const nlohmann::json::exception&) {
    throw refusal("it lacks a part of Tutti's SARIF");
  }
  return explanations;
}

void explain(const std::string& findings, const std::vector<std::string>& places) {
  // The program may have been compiled in another folder than it was checked in.
  std::set<std::string> wanted;
  for (const std::string& place : places) wanted.insert(place.substr(place.rfind('/') + 1));
  std::set<std::string> told;
  for (const auto& [calls, cause] : read_findings(findings)) {
    const bool applies =
        std::any_of(calls.begin(), calls.end(), [&](const auto& call) { return wanted.contains(call); });
    if (applies && told.insert(cause).second) fmt::print("likely cause: {}\n", cause);
  }
}

}  // namespace tutti::tools
