#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/collective.hpp"

namespace tutti {

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

/// Reads a size such as "4096", "64K", "2 MiB" or "1gb". Units are powers of 1024.
std::optional<std::size_t> parse_bytes(std::string_view text);

/// The shortest exact form, such as "100 B" or "64 KiB"; `parse_bytes` reads it back.
std::string format_bytes(std::size_t bytes);

/// Such as "allreduce 4 KiB".
std::string describe(const CallShape& call);

/// Reads on, yes, true or 1, or the opposite of one, in lower case.
std::optional<bool> parse_switch(std::string_view text);

/// Reads HOST:PORT, or [HOST]:PORT.
std::optional<std::pair<std::string, int>> parse_endpoint(std::string_view text);

/// With three digits, such as "48.2 ns" or "1.50 s".
std::string format_seconds(double seconds);

/// The entries of a list such as PATH, empty ones too. An empty list has none.
std::vector<std::string> split_at_colons(std::string_view list);

/// The items, with `separator` between them.
template <class Range>
std::string join(const Range& items, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += item;
    first = false;
  }
  return text;
}

/// Such as "rank 3" or "ranks 0-2, 5". Of many ranges it names the first 16.
std::string name_ranks(std::vector<int> ranks);

}  // namespace tutti
