#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <cstdio>

namespace tutti {

std::string to_lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string to_upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return result;
}

std::optional<std::size_t> parse_bytes(std::string_view text) {
  std::size_t number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{}) return std::nullopt;
  std::string unit = to_lower({rest, end});
  std::erase(unit, ' ');
  if (unit.empty() || unit == "b") return number;

  const std::size_t power = std::string_view("kmgt").find(unit[0]);
  const std::string suffix = unit.substr(1);
  if (power == std::string_view::npos || !(suffix.empty() || suffix == "b" || suffix == "ib")) return std::nullopt;
  const std::size_t shift = 10 * (power + 1);
  if (number > (SIZE_MAX >> shift)) return std::nullopt;
  return number << shift;
}

std::string format_bytes(std::size_t bytes) {
  constexpr std::array units = {" B", " KiB", " MiB", " GiB", " TiB"};
  std::size_t unit = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return std::to_string(bytes) + units[unit];
}

std::optional<bool> parse_switch(std::string_view text) {
  if (text == "on" || text == "yes" || text == "true" || text == "1") return true;
  if (text == "off" || text == "no" || text == "false" || text == "0") return false;
  return std::nullopt;
}

std::optional<std::pair<std::string, int>> parse_endpoint(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  std::string_view host = text.substr(0, colon);
  const bool is_bracketed = host.starts_with('[') && host.ends_with(']');
  if (is_bracketed) host = host.substr(1, host.size() - 2);
  std::uint16_t port = 0;
  const auto [rest, error] = std::from_chars(text.begin() + colon + 1, text.end(), port);
  if (error != std::errc{} || rest != text.end() || host.empty() ||
      host.find_first_of(is_bracketed ? " /" : " /:") != std::string_view::npos)
    return std::nullopt;
  return std::pair(std::string(host), int{port});
}

std::string format_seconds(double seconds) {
  if (seconds == 0) return "0 s";
  constexpr std::array units = {"s", "ms", "us", "ns"};
  std::size_t unit = 0;
  for (; seconds < 0.9995 && unit + 1 < units.size(); ++unit) seconds *= 1000;
  char text[48];
  std::snprintf(text, sizeof text, "%.*f %s", seconds < 9.995 ? 2 : seconds < 99.95 ? 1 : 0, seconds, units[unit]);
  return text;
}

std::string describe(const CallShape& call) {
  const std::string name(name_of(call.collective));
  return call.block_bytes == 0 ? name : name + ' ' + format_bytes(call.block_bytes);
}

std::vector<std::string> split_at_colons(std::string_view list) {
  std::vector<std::string> entries;
  for (std::size_t start = 0; !list.empty() && start <= list.size(); start += entries.back().size() + 1)
    entries.emplace_back(list.substr(start, list.find(':', start) - start));
  return entries;
}

std::string name_ranks(std::vector<int> ranks) {
  constexpr std::size_t most_ranges = 16;
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  std::vector<std::string> ranges;
  std::size_t end = 0;
  for (std::size_t first = 0; first < ranks.size() && ranges.size() < most_ranges; first = end) {
    for (end = first + 1; end < ranks.size() && ranks[end] == ranks[end - 1] + 1;) ++end;
    ranges.push_back(std::to_string(ranks[first]) + (end - first > 1 ? '-' + std::to_string(ranks[end - 1]) : ""));
  }
  return (ranks.size() == 1 ? "rank " : "ranks ") + join(ranges, ", ") +
         (end < ranks.size() ? " and " + std::to_string(ranks.size() - end) + " more" : "");
}

}  // namespace tutti
