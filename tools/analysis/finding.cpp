#include "analysis/finding.hpp"

#include <algorithm>
#include <fstream>
#include <regex>
#include <sstream>

namespace tutti::analysis {

bool Findings::is_suppressed(const Location& location) {
  if (location.file == nullptr) return false;
  const auto [entry, is_new] = lines_.try_emplace(location.file, 1);
  std::vector<std::string>& lines = entry->second;
  if (is_new) {
    std::ifstream file(*location.file);
    // Clang also counts a carriage return alone as a line's end.
    for (std::string text; std::getline(file, text);) {
      std::istringstream parts(text.empty() ? "\r" : text);
      for (std::string line; std::getline(parts, line, '\r');) lines.push_back(line);
    }
  }
  static const std::regex mark(R"((//|/\*)\s*tutti\s*:\s*ignore\b)", std::regex::icase);
  for (unsigned number = std::max(location.line, 1U) - 1; number <= location.last_line && number < lines.size();
       ++number) {
    std::smatch match;
    if (!std::regex_search(lines[number], match, mark)) continue;
    // After code on the line before, it is about that code.
    const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
    if (number >= location.line || std::all_of(match.prefix().first, match.prefix().second, is_blank)) return true;
  }
  return false;
}

void Findings::add(Finding finding) {
  const auto is_marked = [&](const Location& location) { return is_suppressed(location); };
  if (is_marked(finding.location) || is_marked(finding.cause.location) ||
      std::any_of(finding.calls.begin(), finding.calls.end(), is_marked))
    return;
  const std::tuple key(finding.location, finding.calls.empty() ? Location{} : finding.calls.front(), finding.rule);
  const auto known = findings_.find(key);
  if (known == findings_.end() || known->second.is_doubtful || !finding.is_doubtful)
    findings_.insert_or_assign(key, std::move(finding));
}

std::vector<Finding> Findings::sorted() const {
  std::vector<Finding> all;
  for (const auto& [key, finding] : findings_) all.push_back(finding);
  const auto place = [](const Location& at) { return std::tie(*at.file, at.line, at.column); };
  const auto key = [&](const Finding& f) {
    return std::tuple_cat(place(f.location), place(f.cause.location), std::tie(f.message));
  };
  std::sort(all.begin(), all.end(), [&](const Finding& a, const Finding& b) { return key(a) < key(b); });
  const auto is_same = [&](const Finding& a, const Finding& b) { return key(a) == key(b); };
  all.erase(std::unique(all.begin(), all.end(), is_same), all.end());
  std::ranges::stable_sort(all, {}, &Finding::is_doubtful);
  return all;
}

void explain_variance(Finding& finding, const Variance& variance, const Node& value) {
  constexpr int most_variables = 3;
  const std::vector<const Node*> trail = variance.trail(value);
  int variables = 0;
  for (std::size_t i = 0; i + 1 < trail.size(); ++i) {
    const Node& node = *trail[i];
    if (node.kind != Node::Kind::shared || trail[i + 1]->location.file == nullptr || ++variables > most_variables)
      continue;
    const std::string name = node.text->substr(0, node.text->find('@'));
    finding.notes.push_back({trail[i + 1]->location, "through '" + name + "', which is set here"});
  }
  const Node& source = *trail.back();
  // A field that only some ranks set is mostly made equal in a way that is not followed, or is another object's. A
  // trail that runs in a circle has passed through such a one, or through a recursive function that stands for all its
  // calls.
  const auto field = std::ranges::find(trail, Node::Kind::shared, &Node::kind);
  finding.is_doubtful =
      !variance.is_source(source) || std::ranges::count(field, trail.end(), Node::Kind::branch, &Node::kind) > 0;
  if (source.kind == Node::Kind::output)
    finding.notes.push_back(
        {source.location, "it comes from " + *source.text + ", whose result differs between ranks"});
}

}  // namespace tutti::analysis
