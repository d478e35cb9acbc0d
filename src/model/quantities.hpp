#pragma once

#include <optional>
#include <string_view>

namespace tutti {

/// Reads a rate such as "2.5gbit" or "300 Mbyte/s", as bytes per second.
std::optional<double> parse_rate(std::string_view text);

/// Reads a time such as "20us" or "5 ms".
std::optional<double> parse_seconds(std::string_view text);

}  // namespace tutti
