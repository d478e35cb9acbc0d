#pragma once

#include <cstdio>
#include <string>

namespace tutti {

/// Prints one line on standard error, in one write so that the lines of several ranks do not mix.
inline void say(const std::string& text) { std::fputs(("tutti: " + text + "\n").c_str(), stderr); }

}  // namespace tutti
