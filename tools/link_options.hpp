// The rates and times that the command line gives of a link, written as in a links file.
#pragma once

#include "failure.hpp"
#include "model/quantities.hpp"

namespace tutti::tools {

/// In bytes per second.
inline double rate_option(const std::string& text) {
  const double rate = parse_rate(text).value_or(0);
  if (!(rate >= 1e3 && rate <= 1e14))
    throw_usage("--rate cannot be '" + text + "'; write one from 8kbit to 800tbit, such as 100gbit or 300mbyte");
  return rate;
}

inline double time_option(const std::string& flag, const std::string& text) {
  const double seconds = parse_seconds(text).value_or(-1);
  if (!(seconds >= 0 && seconds <= 10))
    throw_usage(flag + " cannot be '" + text + "'; write a time up to 10s, such as 1.5us");
  return seconds;
}

}  // namespace tutti::tools
