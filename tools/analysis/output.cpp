#include "analysis/output.hpp"

#include "json.hpp"

#include <fmt/core.h>

#include <filesystem>

namespace tutti::analysis {
namespace {

namespace fs = std::filesystem;
using tools::Json;

struct RuleText {
  const char* id;
  const char* summary;
};

/// By Rule.
constexpr RuleText rule_texts[] = {
    {"collective-order", "Ranks may make different sequences of collective calls"},
    {"collective-root", "Ranks may give a collective different roots"},
    {"collective-operator", "Ranks may give a reduction different operators"},
    {"collective-datatype", "Ranks may give a collective datatypes that do not match"},
    {"collective-communicator", "Ranks may make one collective call on different communicators"},
    {"threads-all", "Several threads may make a collective call on one communicator"},
    {"threads-unordered", "Threads may make collective calls on one communicator in no fixed order"},
};

const RuleText& text_of(Rule rule) { return rule_texts[static_cast<std::size_t>(rule)]; }

/// Relative, if it is under the working folder.
std::string shown_path(Name file) {
  const std::string relative = fs::path(*file).lexically_proximate(fs::current_path());
  return relative.starts_with("../") ? *file : relative;
}

std::string shown(const Location& at) { return fmt::format("{}:{}:{}", shown_path(at.file), at.line, at.column); }

std::string uri_of(Name file) {
  std::string uri = "file://";
  for (const unsigned char c : *file) {
    const bool is_plain =
        std::isalnum(c) != 0 || std::string_view("/-._~").find(static_cast<char>(c)) != std::string_view::npos;
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

Json sarif_location(const Location& at) {
  const Json region = {{"startLine", at.line}, {"startColumn", at.column}, {"endLine", at.last_line}};
  return {{"physicalLocation", {{"artifactLocation", {{"uri", uri_of(at.file)}}}, {"region", region}}}};
}

std::vector<Note> all_notes(const Finding& finding) {
  std::vector<Note> notes = finding.notes;
  if (finding.cause.location != finding.location) notes.insert(notes.begin(), finding.cause);
  return notes;
}

Json sarif_result(const Finding& finding) {
  Json related = Json::array();
  for (const auto& [location, text] : all_notes(finding)) {
    Json entry = sarif_location(location);
    entry["id"] = related.size();
    entry["message"] = {{"text", text}};
    related.push_back(entry);
  }
  std::vector<Location> calls = finding.calls;
  calls.push_back(finding.location);
  std::set<std::string> places;
  for (const Location& call : calls) {
    for (unsigned line = call.line; line <= call.last_line; ++line)
      places.insert(fmt::format("{}:{}", fs::path(*call.file).filename().string(), line));
  }
  const auto& [at, cause] = finding.cause;
  return {{"ruleId", text_of(finding.rule).id},
          {"ruleIndex", static_cast<int>(finding.rule)},
          {"level", finding.is_doubtful ? "note" : "warning"},
          {"message", {{"text", finding.message}}},
          {"locations", Json::array({sarif_location(finding.location)})},
          {"relatedLocations", related},
          {"properties", {{"places", places}, {"cause", fmt::format("{}, at {}:{}", cause, *at.file, at.line)}}}};
}

}  // namespace

std::string as_warnings(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) {
    text += fmt::format("{}: warning: {}{} [{}]\n", shown(finding.location), finding.is_doubtful ? "doubtful: " : "",
                        finding.message, text_of(finding.rule).id);
    for (const Note& note : all_notes(finding)) text += fmt::format("{}: note: {}\n", shown(note.location), note.text);
  }
  return text;
}

std::string as_sarif(const std::vector<Finding>& findings) {
  Json rules = Json::array();
  for (const auto& [id, summary] : rule_texts) rules.push_back({{"id", id}, {"shortDescription", {{"text", summary}}}});
  Json results = Json::array();
  for (const Finding& finding : findings) results.push_back(sarif_result(finding));
  const Json driver = {{"name", "tutti"}, {"version", TUTTI_VERSION}, {"rules", rules}};
  const Json run = {{"tool", {{"driver", driver}}}, {"results", results}};
  const Json log = {{"version", "2.1.0"}, {"runs", Json::array({run})}};
  return tools::dumped(log);
}

}  // namespace tutti::analysis
