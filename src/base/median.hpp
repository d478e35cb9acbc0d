#pragma once

#include <algorithm>

namespace tutti {

/// The value below which `share` of the values lie. The share is under 1, and there is at least one value.
template <class Values>
double quantile(Values values, double share) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(share * static_cast<double>(values.size()))];
}

template <class Values>
double median(Values values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

}  // namespace tutti
