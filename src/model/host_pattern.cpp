#include "model/host_pattern.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <sstream>
#include <utility>
#include <vector>

namespace tutti {
namespace {

using HostRanges = std::vector<std::pair<std::string, std::string>>;

bool is_numeral(const std::string& text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
}

std::pair<std::size_t, std::string> numeric_order(const std::string& numeral) { return {numeral.size(), numeral}; }

/// Empty if what is between the brackets is the shell's.
HostRanges slurm_ranges(const std::string& list) {
  HostRanges ranges;
  std::istringstream items(list);
  for (std::string item; std::getline(items, item, ',');) {
    const std::size_t dash = item.find('-');
    const auto& [first, last] = ranges.emplace_back(item.substr(0, dash), item.substr(dash + 1));
    if (!is_numeral(first) || !is_numeral(last) || numeric_order(last) < numeric_order(first)) return {};
  }
  const bool has_long_range = list.size() > 3 && list.find('-') != std::string::npos;
  return ranges.size() > 1 || has_long_range ? ranges : HostRanges();
}

/// Numbers are padded with zeros to the length of their range's first.
bool is_in_ranges(const std::string& number, const HostRanges& ranges) {
  return std::ranges::any_of(ranges, [&](const auto& range) {
    return numeric_order(range.first) <= numeric_order(number) &&
           numeric_order(number) <= numeric_order(range.second) &&
           (number.size() == range.first.size() || number[0] != '0');
  });
}

bool fits_pattern(const std::string& pattern, const std::string& name) {
  for (std::size_t open = 0; (open = pattern.find('[', open)) != std::string::npos; ++open) {
    const std::size_t close = pattern.find(']', open);
    if (close == std::string::npos) break;
    const HostRanges ranges = slurm_ranges(pattern.substr(open + 1, close - open - 1));
    if (ranges.empty()) continue;
    for (std::size_t start = 0; start < name.size(); ++start) {
      if (fnmatch(pattern.substr(0, open).c_str(), name.substr(0, start).c_str(), 0) != 0) continue;
      for (std::size_t end = start + 1; end <= name.size() && is_numeral(name.substr(end - 1, 1)); ++end) {
        if (is_in_ranges(name.substr(start, end - start), ranges) &&
            fits_pattern(pattern.substr(close + 1), name.substr(end)))
          return true;
      }
    }
    return false;
  }
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

}  // namespace

bool is_host_like(const std::string& pattern, const std::string& host) {
  return fits_pattern(pattern, host) || fits_pattern(pattern, host.substr(0, host.find('.')));
}

}  // namespace tutti
