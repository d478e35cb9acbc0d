#include "network/edge_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/input_file.hpp"
#include "model/table_text.hpp"

namespace tutti::tools {
namespace {

bool is_node_number(const std::string& word) { return word.find_first_not_of("0123456789") == std::string::npos; }

[[noreturn]] void refuse_row(const Row& row, std::string_view why) {
  throw Error(fmt::format("line {}: {}", row.line, why));
}

/// The ends of a link whose names have separators: the points of a grid, as in "0,0 0,1", or cells with spaces.
std::optional<Words> long_names_in(std::string_view text) {
  std::istringstream stream{std::string(text)};
  const Words points(std::istream_iterator<std::string>(stream), {});
  const auto is_point = [](const std::string& word) {
    return word.find_first_not_of("0123456789,") == std::string::npos && words_of(word).size() > 1;
  };
  if (points.size() == 2 && std::ranges::all_of(points, is_point)) return points;
  const Words cells = cells_of(text);
  const auto is_weight = [](const std::string& cell) {
    return cell.find_first_not_of("0123456789.+-e ") == std::string::npos || cell.find('{') != std::string::npos;
  };
  return cells.size() == 2 && std::ranges::none_of(cells, is_weight) ? std::optional(cells) : std::nullopt;
}

std::vector<Row> rows_of(std::string_view text) {
  std::vector<Row> rows;
  for_each_row(text, [&](Row row) {
    if (row.words.size() == 3 && row.words[2] == "{}") row.words.pop_back();  // as NetworkX writes them
    for (std::string& word : row.words) {
      if (is_node_number(word)) word.erase(0, std::min(word.find_first_not_of('0'), word.size() - 1));
    }
    // Each link may stand in both directions.
    if (rows.size() > 2 * Graph::most_links + 16)
      throw Error(fmt::format("it has over {} links; use a smaller network", Graph::most_links));
    rows.push_back(std::move(row));
  });
  return rows;
}

/// Drops the first lines as long as they cannot be links of this graph: titles, and the names of the columns. Returns
/// those.
std::vector<Row> drop_headings(std::vector<Row>& rows) {
  std::map<std::string, int> uses;
  for (const Row& row : rows) {
    for (std::size_t i = 0; row.words.size() > 1 && i < 2; ++i) ++uses[row.words[i]];
  }
  const auto is_heading = [&](const Row& row) {
    const Words& words = row.words;
    if (words.size() == 1) return !is_node_number(words[0]) && !uses.contains(words[0]);
    const auto is_known = [&](const std::string& word) {
      return !is_node_number(word) && uses[word] > (words[0] == words[1] ? 2 : 1);
    };
    if (is_known(words[0]) || is_known(words[1])) return false;
    // A title may have numbers, as long as it cannot be a link that was mistyped.
    const auto numbers = std::ranges::count_if(words, is_node_number);
    return numbers == 0 ||
           (std::ssize(words) >= numbers + 2 && !(is_node_number(words[0]) && is_node_number(words[1])));
  };
  const auto first = std::ranges::find_if_not(rows, is_heading);
  std::vector<Row> headings(rows.begin(), first);
  rows.erase(rows.begin(), first);
  return headings;
}

/// Reads the rows again as links between long names, unless a name could itself be a link, which a label follows.
void join_long_names(std::vector<Row>& rows) {
  std::vector<Row> joined = rows;
  std::set<std::string> firsts;
  std::set<std::string> seconds;
  std::vector<Words> pairs;
  for (Row& row : joined) {
    if (row.words.size() > 2) row.words = long_names_in(row.text).value_or(row.words);
    for (const std::string& name : row.words) {
      const Words words = name.find(',') == std::string::npos ? words_of(name) : Words();
      if (words.empty() || words.size() > 2) continue;
      firsts.insert(words.front());
      seconds.insert(words.back());
      if (words.size() == 2) pairs.push_back(words);
    }
  }
  const auto may_be_link = [&](const Words& pair) { return seconds.contains(pair[0]) || firsts.contains(pair[1]); };
  if (std::ranges::none_of(pairs, may_be_link)) rows = std::move(joined);
}

std::vector<std::string> nodes_in(const std::vector<Row>& rows) {
  std::set<std::string, decltype(&is_naturally_before)> names(is_naturally_before);
  const bool has_numbers = is_node_number(rows.back().words[0]);
  for (const Row& row : rows) {
    const Words& words = row.words;
    if (words.size() != 2)
      refuse_row(row, fmt::format("it has {} column{}; write the two ends of a link, and no weight", words.size(),
                                  words.size() > 1 ? "s" : ""));
    if (words[0] == words[1]) refuse_row(row, fmt::format("it links {} to itself; drop it", words[0]));
    for (const std::string& word : words) {
      if (is_node_number(word) != has_numbers)
        refuse_row(row, fmt::format("'{}' is a {}, unlike the last line's nodes; use only one kind", word,
                                    has_numbers ? "name" : "number"));
      names.insert(word);
    }
    if (names.size() > Graph::most_nodes)
      refuse_row(row, fmt::format("it has over {} nodes; use a smaller network", Graph::most_nodes));
  }
  return {names.begin(), names.end()};
}

void require_connected(const Graph& graph, const std::vector<std::string>& names) {
  const std::vector<Graph::Distance> distances = graph.distances_from(0);
  if (const auto lost = std::ranges::find(distances, Graph::unreachable); lost != distances.end()) {
    throw Error(fmt::format("it is not connected, since no path leads from {} to {}; add a link between the parts",
                            names[0], names[lost - distances.begin()]));
  }
  for (std::size_t node = 0, first = names[0] == "1" ? 1 : 0; is_node_number(names[0]) && node < names.size(); ++node) {
    if (names[node] != std::to_string(first + node))
      throw Error(
          fmt::format("it is not connected, since node {} has no link; number the nodes without gaps", first + node));
  }
}

/// Its nodes keep their names unless those are numbers.
Graph graph_of(const std::vector<Row>& rows) {
  const std::vector<std::string> names = nodes_in(rows);
  const auto number_of = [&](const std::string& name) {
    return static_cast<int>(std::ranges::lower_bound(names, name, is_naturally_before) - names.begin());
  };
  std::set<std::pair<int, int>> edges;
  for (const Row& row : rows) edges.insert(std::minmax({number_of(row.words[0]), number_of(row.words[1])}));

  Graph graph(static_cast<int>(names.size()));
  for (const auto& [one, other] : edges) graph.link(one, other);
  require_connected(graph, names);
  if (!is_node_number(names[0])) graph.names = names;
  return graph;
}

/// The first row may have the numbers of nodes and of links. It is a link wherever it can be one.
Graph graph_after_counts(const std::vector<Row>& rows, const std::string& path) {
  const Words& first = rows[0].words;
  const std::vector<Row> rest(rows.begin() + 1, rows.end());
  const bool has_form = first.size() == 2 || (first.size() == 3 && first[0] == first[1]);
  const auto is_link = [](const Row& row) { return row.words.size() == 2; };
  if (!has_form || rest.empty() || !std::ranges::all_of(first, is_node_number) || !std::ranges::all_of(rest, is_link))
    return graph_of(rows);
  std::set<std::string> names;
  std::set<std::pair<std::string, std::string>> links;
  for (const Row& row : rest) {
    names.insert(row.words.begin(), row.words.end());
    links.insert(std::minmax(row.words[0], row.words[1]));
  }
  const bool fits = first[0] == std::to_string(names.size()) &&
                    (first.back() == std::to_string(rest.size()) || first.back() == std::to_string(links.size()));
  try {
    Graph graph = graph_of(rows);
    if (fits)
      fmt::print(stderr,
                 "tutti: {}: line {} counts as a link; if it has the numbers of nodes and links, start it with #\n",
                 path, rows[0].line);
    return graph;
  } catch (const Error&) {
    if (fits) return graph_of(rest);
    if (first[0] != std::to_string(names.size()) || names.contains(first[0])) throw;
    refuse_row(rows[0],
               fmt::format("it announces {} links, and {} follow; mend it or drop it", first.back(), rest.size()));
  }
}

}  // namespace

Graph read_edge_list(const std::string& path) {
  std::string text;
  try {
    text = read_file(path, 16 * mib);
  } catch (const Error& error) {
    throw Error(std::string(error.what()) + "; name an edge list");
  }
  std::vector<Row> rows = rows_of(text);
  std::vector<Row> links = rows;
  drop_headings(links);
  // A title may look like such a link, so the first lines do not decide.
  if (links.empty() || std::ranges::any_of(links, [](const Row& row) { return row.words.size() > 2; }))
    join_long_names(rows);
  const std::vector<Row> headings = drop_headings(rows);
  if (rows.empty()) throw Error("it has no link; write two node numbers on each line");
  Graph graph = graph_after_counts(rows, path);
  if (is_node_number(rows.back().words[0])) return graph;
  for (const Row& row : headings) {
    const Words cells = cells_of(row.text);
    const auto is_node = [&](const std::string& name) { return std::ranges::count(graph.names, name) > 0; };
    if (cells.size() == 2 && std::ranges::any_of(cells, is_node))
      fmt::print(stderr, "tutti: {}: line {} counts as a heading; if it is a link, write its names without spaces\n",
                 path, row.line);
    else if (row.words.size() == 2 || row.words.size() == 3)
      fmt::print(stderr, "tutti: {}: line {} counts as a heading, since no other has '{}' or '{}'\n", path, row.line,
                 row.words[0], row.words[1]);
  }
  return graph;
}

std::string to_edge_list(const Graph& graph) {
  std::string text;
  for (const auto& [one, other] : graph.edges()) text += fmt::format("{} {}\n", one, other);
  return text;
}

}  // namespace tutti::tools
