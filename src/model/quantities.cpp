#include "model/quantities.hpp"

#include <charconv>
#include <map>

#include "base/text.hpp"

namespace tutti {
namespace {

std::optional<double> bytes_per_second_in(std::string_view unit) {
  if (unit.ends_with("/s")) unit.remove_suffix(2);
  double scale = 1;
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    if (unit == prefix + "bit") return scale / 8;
    if (unit == prefix + "byte") return scale;
    scale *= 1000;
  }
  return std::nullopt;
}

std::optional<double> seconds_in(std::string_view unit) {
  static const std::map<std::string_view, double> units = {
      {"s", 1}, {"ms", 1e-3}, {"us", 1e-6}, {"µs", 1e-6}, {"ns", 1e-9}};
  const auto found = units.find(unit);
  return found != units.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<double> in_units(std::string_view text, std::optional<double> (*worth_of)(std::string_view)) {
  double value = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), value);
  const std::string_view unit(rest, text.end());
  const std::optional<double> worth = worth_of(to_lower(unit.substr(unit.starts_with(' ') ? 1 : 0)));
  return error == std::errc{} && worth ? std::optional(value * *worth) : std::nullopt;
}

}  // namespace

std::optional<double> parse_rate(std::string_view text) { return in_units(text, bytes_per_second_in); }

std::optional<double> parse_seconds(std::string_view text) { return in_units(text, seconds_in); }

}  // namespace tutti
