// Finding and starting other programs. No shell is involved.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace tutti::tools {

using Variables = std::vector<std::pair<std::string, std::string>>;

struct Invocation {
  std::vector<std::string> words;  ///< the program and its arguments
  Variables variables;             ///< set on top of this process's environment
};

/// The value of an environment variable; empty if it is not set.
std::string environment(const std::string& variable);

bool is_executable(const std::filesystem::path& path);

/// Every executable called `name` on the PATH, in its order.
std::vector<std::filesystem::path> search_path(const std::string& name);

/// The absolute path of what a shell would run for `name`. Throws Failure, with a shell's status, if there is none.
std::filesystem::path find_program(const std::string& name);

/// Turns this process into the program.
[[noreturn]] void become(const Invocation& invocation);

/// Runs the program to its end with no input, and hands over each line of its output and errors as it comes. Returns
/// its exit status, or 128 plus the signal that ended it.
int read_lines(const Invocation& invocation, const std::function<void(const std::string&)>& on_line);

}  // namespace tutti::tools
