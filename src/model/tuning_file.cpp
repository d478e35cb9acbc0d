#include "model/tuning_file.hpp"

#include <algorithm>
#include <charconv>
#include <span>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "model/table_text.hpp"

namespace tutti {
namespace {

constexpr std::string_view format_mark = "tutti-tuning";
constexpr std::size_t format_version = 1;
/// These bound the work of reading, and of a call's search for its rule.
constexpr std::size_t most_rules = 64;
constexpr std::size_t most_teams = 1024;

template <class Names>
std::size_t index_in(const Names& names, const std::string& word, const std::string& kind) {
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) throw Error("there is no " + kind + " '" + word + "'; use one of " + join(names, ", "));
  return found - names.begin();
}

std::size_t size_in(const std::string& word, std::size_t least, std::size_t most, const std::string& what) {
  const std::optional<std::size_t> value = word == "max" ? SIZE_MAX : parse_bytes(word);
  if (value && *value >= least && *value <= most) return *value;
  throw Error(what + " cannot be '" + word + "'; use a whole number from " + print_size(least) + " to " +
              print_size(most));
}

bool switch_in(const std::string& word, const std::string& what) {
  const std::optional<bool> is_on = parse_switch(word);
  if (!is_on) throw Error(what + " cannot be '" + word + "'; use yes or no");
  return *is_on;
}

std::pair<std::string, std::string> assignment_in(const std::string& word) {
  const std::size_t equals = word.find('=');
  if (equals == std::string::npos)
    throw Error("'" + word + "' has no '='; write NAME=VALUE, with a point for decimals and nothing between thousands");
  return {word.substr(0, equals), word.substr(equals + 1)};
}

/// Undoes the spaces in "4 KiB" and "chunk = 4K".
Words rejoined(const Words& words) {
  Words joined;
  for (const std::string& word : words) {
    const bool is_unit = std::isalpha(static_cast<unsigned char>(word[0])) != 0 && parse_bytes('1' + word);
    const bool continues = !joined.empty() && (is_unit || word[0] == '=' || joined.back().ends_with('='));
    (continues ? joined.back() : joined.emplace_back()) += word;
  }
  return joined;
}

class TuningReader {
 public:
  explicit TuningReader(FunctionRef<void(const TeamShape&, const TunedRule&)> vet) : vet_(vet) {}

  void take(const Row& row) {
    const Words& words = row.words;
    if (words[0] == format_mark) return take_version(words);
    const bool is_rule = std::ranges::count(collective_names, words[0]) > 0;
    if (!has_version_) {
      if (words.size() > 1 && words[0] == "team" && words[1].find('=') != std::string::npos) throw_not_tuning();
      if (words.size() > 3 && is_rule && parse_bytes(words[1])) throw_not_tuning();
      return;  // a title
    }
    if (words[0] == "machine") {
      tuning_.machine = join(std::span(words).subspan(1), " ");
    } else if (words[0] == "model") {
      take_curve(rejoined(words));
    } else if (words[0] == "team") {
      take_team(rejoined(words));
    } else if (is_rule) {
      take_rule(rejoined(words), row);
    } else {
      throw Error("it starts with '" + words[0] + "'; use machine, model, team or the name of a collective");
    }
  }

  Tuning finish() {
    if (!has_version_) throw_not_tuning();
    for (TunedTeam& team : tuning_.teams) sort_rules(team.rules);
    return std::move(tuning_);
  }

 private:
  [[noreturn]] static void throw_not_tuning() {
    throw Error("the line '" + std::string(format_mark) + " 1' must come first; use a file from `tutti tune`");
  }

  void take_version(const Words& words) {
    if (std::exchange(has_version_, true)) throw Error("a second file starts here; keep them apart");
    const std::size_t version = size_in(words.size() == 2 ? words[1] : "", 1, SIZE_MAX, "the version");
    if (version > format_version)
      throw Error("its version is " + words[1] + ", which is newer than this Tutti; update Tutti, or tune again");
  }

  void take_curve(const Words& words) {
    if (words.size() < 4) throw Error("it is too short; write model LEVEL TERM BYTES=MICROSECONDS...");
    Curve& curve =
        tuning_.model.levels[index_in(tier_names, words[1], "level")].curves[index_in(term_names, words[2], "term")];
    if (!curve.empty()) throw Error("an earlier line has this level and term; drop one");
    for (const std::string& word : std::span(words).subspan(3)) {
      const auto [size, time] = assignment_in(word);
      const auto bytes = static_cast<double>(size_in(size, 0, mib * mib, "a size"));
      double microseconds = -1;
      const char* end = std::from_chars(time.data(), time.data() + time.size(), microseconds).ptr;
      if (*end != '\0' || !(microseconds >= 0 && microseconds < 1e12))
        throw Error("'" + time + "' is no time; give microseconds, with a point for decimals");
      if (!curve.empty() && bytes <= curve.points().back().bytes) throw Error("its sizes do not rise; sort them");
      curve.add(bytes, microseconds / 1e6);
    }
  }

  void take_team(const Words& words) {
    TunedTeam team;
    TeamShape& shape = team.shape;
    for (const std::string& word : std::span(words).subspan(1)) {
      const auto [name, value] = assignment_in(word);
      constexpr auto names =
          std::to_array<std::string_view>({"ranks", "nodes", "crowded", "shared_heap", "mpi", "network_shape"});
      index_in(names, name, "property");
      if (name == "ranks") shape.ranks = static_cast<int>(size_in(value, 2, 16 * mib, name));
      if (name == "nodes") shape.nodes = static_cast<int>(size_in(value, 1, 16 * mib, name));
      if (name == "crowded") shape.oversubscribed = switch_in(value, name);
      if (name == "shared_heap") shape.shared_heap = switch_in(value, name);
      if (name == "mpi") team.mpi = value;
      if (name == "network_shape") team.network_shape = NetworkShape::parse(value);
    }
    if (shape.ranks < shape.nodes) throw Error("a team needs a rank for each node; write team ranks=N [nodes=N]");
    if (const int nodes = team.network_shape.nodes(); nodes > 1 && nodes != shape.nodes)
      throw Error("its network_shape has " + std::to_string(nodes) + " nodes; make that the team's number");
    if (shape.nodes > 1 && (shape.oversubscribed || shape.shared_heap))
      throw Error("crowded and shared_heap are for teams on one node; drop them");
    if (std::ranges::any_of(tuning_.teams, [&](auto& each) { return each.shape == shape && each.mpi == team.mpi; }))
      throw Error("an earlier line has the same team; join the two");
    if (tuning_.teams.size() == most_teams) throw Error("it has over 1024 teams; drop some");
    tuning_.teams.push_back(std::move(team));
  }

  static void take_knob(Knobs& knobs, const std::string& word, bool between_nodes) {
    const auto [name, value] = assignment_in(word);
    using Names = std::array<std::string_view, 3>;
    index_in(between_nodes ? Names{"segment", "radix", "leaders"} : Names{"chunk", "radix", "throttle"}, name,
             "parameter");
    if (name == "chunk") knobs.piece_bytes = size_in(value, 64, 128 * kib, name);
    if (name == "segment") knobs.piece_bytes = size_in(value, 16, 64 * mib, name);
    if (name == "radix") knobs.radix = size_in(value, 2, between_nodes ? 8 : 64, name);
    if (name == "throttle") knobs.throttle = size_in(value, 1, 128, name);
    if (name == "leaders") knobs.leaders = size_in(value, 1, 16, name);
  }

  void take_rule(const Words& words, const Row& row) {
    if (tuning_.teams.empty()) throw Error("no team comes before this rule; add a line such as team ranks=4");
    if (words.size() < 4) throw Error("it is too short; write COLLECTIVE FROM BELOW ALGORITHM [NAME=VALUE...]");
    TunedTeam& team = tuning_.teams.back();
    TunedRule rule{.collective = *find_collective(words[0]), .line = row.line};
    rule.method.algorithm = words[3];
    rule.remark = row.comment;
    rule.from_bytes = size_in(words[1], 0, SIZE_MAX - 1, "the first size");
    rule.below_bytes = size_in(words[2], rule.from_bytes + 1, SIZE_MAX, "the second size");
    if (!has_equal_blocks(rule.collective) && (rule.from_bytes > 0 || rule.below_bytes < SIZE_MAX))
      throw Error("the ranks of " + words[0] + " share no size to go by; write 0 max");
    for (const std::string& word : std::span(words).subspan(4))
      take_knob(rule.method.knobs, word, team.shape.nodes > 1);
    vet_(team.shape, rule);
    std::size_t like_rules = 0;
    for (const TunedRule& other : team.rules) {
      if (other.collective != rule.collective) continue;
      if (other.from_bytes < rule.below_bytes && rule.from_bytes < other.below_bytes)
        throw Error("its sizes overlap those of line " + std::to_string(other.line) + "; change one");
      if (++like_rules == most_rules) throw Error("the team has over 64 rules for " + words[0] + "; join some");
    }
    team.rules.push_back(std::move(rule));
  }

  FunctionRef<void(const TeamShape&, const TunedRule&)> vet_;
  Tuning tuning_;
  bool has_version_ = false;
};

std::string print_number(double value) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), value, std::chars_format::general, 6).ptr};
}

std::string padded(std::string text, std::size_t width) {
  text.resize(std::max(text.size() + 1, width), ' ');
  return text;
}

std::string print_level(const Level& level, std::string_view name, bool with_comments) {
  std::string text;
  for (std::size_t term = 0; term < term_names.size(); ++term) {
    if (level.curves[term].empty()) continue;
    text += "model " + std::string(name) + ' ' + padded(std::string(term_names[term]), 12);
    for (const auto [bytes, seconds] : level.curves[term].points())
      text += ' ' + print_size(static_cast<std::size_t>(bytes)) + '=' + print_number(seconds * 1e6);
    text += '\n';
  }
  if (text.empty() || !with_comments) return text;
  return "\n# Microseconds by bytes. As LogGP: " + describe(level.log_gp()) + '\n' + text;
}

std::string print_team(const TunedTeam& team, bool with_comments) {
  const auto& [ranks, nodes, oversubscribed, shared_heap] = team.shape;
  std::string text = "\nteam ranks=" + std::to_string(ranks) + " nodes=" + std::to_string(nodes) +
                     (oversubscribed ? " crowded=yes" : "") + (shared_heap ? " shared_heap=yes" : "") +
                     (team.mpi.empty() ? "" : " mpi=" + team.mpi) +
                     (team.network_shape.nodes() > 1 ? " network_shape=" + team.network_shape.print() : "") + '\n';
  if (with_comments) text += "# collective          from    below   method\n";
  for (const TunedRule& rule : team.rules) {
    const std::string method = print_method(rule.method, nodes > 1);
    const bool has_remark = with_comments && !rule.remark.empty();
    text += padded(std::string(name_of(rule.collective)), 22) + padded(print_size(rule.from_bytes), 8) +
            padded(print_size(rule.below_bytes), 8) + (has_remark ? padded(method, 28) + "# " + rule.remark : method) +
            '\n';
  }
  return text;
}

}  // namespace

Tuning parse_tuning(std::string_view text, FunctionRef<void(const TeamShape&, const TunedRule&)> vet) {
  TuningReader reader(vet);
  for_each_row(text, [&](const Row& row) { reader.take(row); });
  return reader.finish();
}

std::string print_tuning(const Tuning& tuning, bool with_comments) {
  std::string text = std::string(format_mark) + ' ' + std::to_string(format_version) + '\n';
  if (!tuning.machine.empty()) text += "machine " + tuning.machine + '\n';
  for (const TunedTeam& team : tuning.teams) text += print_team(team, with_comments);
  for (std::size_t level = 0; level < tier_names.size(); ++level)
    text += print_level(tuning.model.levels[level], tier_names[level], with_comments);
  return text;
}

std::string print_method(const Method& method, bool between_nodes) {
  const auto& [piece_bytes, radix, throttle, leaders] = method.knobs;
  std::string text = method.algorithm;
  if (piece_bytes > 0) text += (between_nodes ? " segment=" : " chunk=") + print_size(piece_bytes);
  if (radix > 0) text += " radix=" + std::to_string(radix);
  if (throttle > 0) text += " throttle=" + std::to_string(throttle);
  if (leaders > 0) text += " leaders=" + std::to_string(leaders);
  return text;
}

std::string print_size(std::size_t bytes) {
  if (bytes == SIZE_MAX) return "max";
  std::string text = format_bytes(bytes);
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == 'i' || letter == 'B'; });
  return text;
}

}  // namespace tutti
