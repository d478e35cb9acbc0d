#include "model/links_file.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <sstream>

#include "base/assert.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/host_pattern.hpp"
#include "model/quantities.hpp"
#include "model/table_text.hpp"

namespace tutti {
namespace {

/// 100 Gbit/s.
constexpr Link unnamed_link{2e-6F, 8e-11F};

bool is_number(const std::string& word) { return word.find_first_of("0123456789.-+") == 0; }

/// True for a title, or the names of the columns.
bool is_heading(const std::vector<std::string>& words) {
  const auto from = std::ranges::find(words, "from");
  const auto to = std::ranges::find(words, "to");
  if (from != words.end() && to != words.end() && (from != words.begin() || to != from + 1))
    throw Error("the first two columns must be 'from' and 'to', in that order");
  return (words.size() < 3 || !is_number(words[2])) && std::ranges::none_of(words, [](const std::string& word) {
           return word.find('*') != std::string::npos || (is_number(word) && word.find("bit") != std::string::npos);
         });
}

std::optional<int> rank_in(const std::string& word) {
  constexpr std::string_view prefix = "rank:";
  if (!word.starts_with(prefix)) return std::nullopt;
  int rank = -1;
  const char* end = word.data() + word.size();
  if (std::from_chars(word.data() + prefix.size(), end, rank).ptr != end || rank < 0)
    throw Error("'" + word + "' is no rank; write it as rank:3");
  return rank;
}

std::vector<std::size_t> hosts_like(const std::string& pattern, const std::vector<std::string>& hosts) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    if (is_host_like(pattern, hosts[i])) found.push_back(i);
  }
  return found;
}

}  // namespace

LinksFile::Rule LinksFile::parse_rule(const std::vector<std::string>& words) {
  if (words.size() < 3) throw Error("write FROM TO RATE [LATENCY], such as: node1 * 10gbit 20us");
  Rule rule{words[0], words[1]};
  for (const auto& [end, other] : {std::pair(words[0], words[1]), std::pair(words[1], words[0])}) {
    if (!rank_in(end)) continue;
    if (other != "*") throw Error("the other end of '" + end + "' must be *");
    rule.rank = rank_in(end);
  }
  for (std::size_t i = 2; i < words.size(); ++i) {
    const std::string& word = words[i];
    const bool lacks_unit = word.find_first_not_of("0123456789.-+e") == std::string::npos && i + 1 < words.size();
    const std::string quantity = lacks_unit ? word + ' ' + words[++i] : word;
    const std::optional<double> rate = parse_rate(quantity);
    const std::optional<double> seconds = parse_seconds(quantity);
    if (!is_number(word) || (!rate && !seconds)) {
      throw Error("'" + word + "' is no rate, such as 2.5gbit or 300mbyte, and no latency, such as 20us; " +
                  "it needs one of those units, and a point for decimals");
    }
    if (rate ? !(*rate >= 1 && *rate < 1e27) : !(*seconds >= 0 && *seconds < 1e15))
      throw Error("'" + word + "' is out of range");
    if (rate ? rule.seconds_per_byte > 0 : rule.latency_seconds.has_value())
      throw Error("it has two " + std::string(rate ? "rates" : "latencies"));
    if (rate) rule.seconds_per_byte = static_cast<float>(1 / *rate);
    if (seconds) rule.latency_seconds = static_cast<float>(*seconds);
  }
  if (rule.seconds_per_byte == 0) throw Error("it has no rate");
  if (rule.rank && rule.latency_seconds) throw Error("a rank has a rate only; latencies are between hosts");
  return rule;
}

LinksFile::LinksFile(std::string_view text) {
  for_each_row(text, [&](const Row& row) {
    if (rules_.empty() && is_heading(row.words)) {
      headings_.push_back({row.words, row.line});
    } else {
      rules_.emplace_back(parse_rule(row.words)).line = row.line;
    }
  });
  if (rules_.empty()) throw Error("it names no link; write lines of FROM TO RATE [LATENCY]");
  std::set<std::string> named;
  for (const Rule& rule : rules_) named.insert({rule.from, rule.to});
  refuse_headings_among(named);
}

/// A line that starts with such hosts was meant as a rule.
void LinksFile::refuse_headings_among(const std::set<std::string>& hosts) const {
  const auto is_rate = [](const std::string& word) { return is_number(word) && parse_rate(word); };
  for (const auto& [words, line] : headings_) {
    if (words.size() < 2 || !hosts.contains(words[0]) || !(hosts.contains(words[1]) || is_rate(words[1]))) continue;
    throw Error("line " + std::to_string(line) + ": it has no rate after two hosts; mend it, or start a title with #");
  }
}

std::vector<int> LinksFile::unused_lines(std::span<const std::string> host_of_rank) const {
  std::set<std::string> hosts;
  for (const std::string& name : host_of_rank) hosts.insert(to_lower(name));
  const auto is_in_job = [&](const std::string& end) {
    return std::ranges::any_of(hosts, [&](const std::string& host) { return is_host_like(end, host); });
  };
  std::vector<int> lines;
  for (const Rule& rule : rules_) {
    if (rule.rank ? *rule.rank >= std::ssize(host_of_rank) : !is_in_job(rule.from) || !is_in_job(rule.to))
      lines.push_back(rule.line);
  }
  return lines;
}

LinksFile LinksFile::read(const std::string& path) try {
  return LinksFile(read_table_file(path));
} catch (const Error& error) {
  throw Error(path + ": " + error.what());
}

Costs LinksFile::costs(std::span<const std::string> host_of_rank) const {
  Costs costs;
  std::vector<std::string> hosts;
  std::map<std::string, int> numbers;
  for (const std::string& name : host_of_rank) {
    const auto [entry, is_new] = numbers.try_emplace(to_lower(name), narrow<int>(hosts.size()));
    if (is_new) hosts.push_back(entry->first);
    costs.host_of.push_back(entry->second);
  }
  costs.hosts = narrow<int>(hosts.size());
  if (costs.hosts > Costs::most_hosts)
    throw Error("links_file serves jobs of up to " + std::to_string(Costs::most_hosts) + " hosts");

  std::set<std::string> names(hosts.begin(), hosts.end());
  for (const std::string& host : hosts) names.insert(host.substr(0, host.find('.')));
  refuse_headings_among(names);

  std::vector<Link> links(hosts.size() * hosts.size(), unnamed_link);
  std::vector<float> own_seconds_per_byte(host_of_rank.size());
  for (const Rule& rule : rules_) {
    if (rule.rank) {
      if (*rule.rank < std::ssize(host_of_rank))
        own_seconds_per_byte[*rule.rank] = std::max(own_seconds_per_byte[*rule.rank], rule.seconds_per_byte);
      continue;
    }
    const std::vector<std::size_t> receivers = hosts_like(rule.to, hosts);
    for (const std::size_t from : hosts_like(rule.from, hosts)) {
      for (const std::size_t to : receivers) {
        Link& link = links[from * hosts.size() + to];
        link = {rule.latency_seconds.value_or(link.latency_seconds), rule.seconds_per_byte};
      }
    }
  }
  for (std::size_t rank = 0; rank < host_of_rank.size(); ++rank) {
    const std::size_t host = costs.host_of[rank];
    float slowness = 1;
    for (std::size_t to = 0; to < hosts.size() && own_seconds_per_byte[rank] > 0; ++to) {
      if (to != host)
        slowness = std::max(slowness, own_seconds_per_byte[rank] / links[host * hosts.size() + to].seconds_per_byte);
    }
    costs.slowness.push_back(slowness);
  }
  costs.links = std::make_shared<const std::vector<Link>>(std::move(links));
  return costs;
}

std::string LinksFile::print() const {
  std::ostringstream text;
  for (const Rule& rule : rules_)
    text << rule.from << ' ' << rule.to << ' ' << rule.seconds_per_byte << ' ' << rule.latency_seconds.value_or(-1)
         << '\n';
  return text.str();
}

}  // namespace tutti
