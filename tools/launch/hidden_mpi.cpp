#include "launch/hidden_mpi.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <regex>
#include <set>
#include <sstream>

#include "base/error.hpp"

namespace tutti::tools {

namespace fs = std::filesystem;

namespace {

// These bound the time spent on a guess.
constexpr std::size_t most_files = 32;
constexpr std::size_t most_script_bytes = 16 << 10;

bool is_python(const fs::path& program) {
  static const std::regex name(R"((python|pypy)[0-9.]*t?)");
  return std::regex_match(program.filename().string(), name);
}

/// The words of a script that may name programs: all of a shell's, and those of any other's #! line.
std::vector<std::string> words_in(const fs::path& script) {
  std::string text(most_script_bytes, '\0');
  text.resize(std::ifstream(script).read(text.data(), most_script_bytes).gcount());
  const std::string first_line = text.starts_with("#!") ? text.substr(2, text.find('\n') - 2) : "";
  static const std::regex shell(R"(\b(ba|da|k|z|t?c)?sh\b)");
  const bool is_shells = first_line.empty() ? script.extension() == ".sh" : std::regex_search(first_line, shell);

  std::istringstream lines(is_shells ? first_line + '\n' + text : first_line);
  std::vector<std::string> words;
  for (std::string line; std::getline(lines, line);) {
    std::ranges::replace_if(
        line, [](char c) { return std::string_view("\"'`;|&(){}=").find(c) != std::string::npos; }, ' ');
    std::istringstream rest(line);
    for (std::string word; rest >> word && !word.starts_with('#');) words.push_back(word);
  }
  return words;
}

/// The executables that a command names, itself or through scripts.
class Programs {
 public:
  /// `folder` is that of the script in which the word stands.
  void follow(const std::string& word, const fs::path& folder = {}) {
    std::vector<fs::path> places;
    if (word.find('/') == std::string::npos) places = search_path(word);
    places.emplace_back(word);
    // As in "$(dirname "$0")/solver".
    if (!folder.empty() && word.find('/') != std::string::npos)
      places.push_back(folder / word.substr(word.find('/') + 1));
    std::error_code ignored;
    const auto file =
        std::ranges::find_if(places, [&](const fs::path& path) { return fs::is_regular_file(path, ignored); });
    if (file == places.end() || seen_.size() == most_files || !seen_.insert(*file).second) return;
    // A Python may be a script itself, as pyenv's are.
    if (is_elf(*file) || is_python(*file)) {
      if (is_executable(*file)) found.push_back(fs::absolute(*file));
    } else {
      for (const std::string& inner : words_in(*file)) follow(inner, fs::absolute(*file).parent_path());
    }
  }

  std::vector<fs::path> found;

 private:
  std::set<fs::path> seen_;
};

/// What `env NAME=VALUE...` sets.
Variables assignments_in(const std::vector<std::string>& command) {
  Variables variables;
  for (std::size_t i = 1; fs::path(command[0]).filename() == "env" && i < command.size(); ++i) {
    const std::size_t equals = command[i].find('=');
    if (equals == std::string::npos) break;
    variables.emplace_back(command[i].substr(0, equals), command[i].substr(equals + 1));
  }
  return variables;
}

}  // namespace

Linkage find_hidden_mpi(const std::vector<std::string>& command, const fs::path& first) {
  const Variables variables = assignments_in(command);
  Programs programs;
  for (const std::string& word : command) programs.follow(word);
  std::vector<Linkage> linkages;
  for (const fs::path& program : programs.found) {
    if (fs::equivalent(program, first)) continue;
    try {
      if (Linkage linkage = inspect(program, variables); linkage.family) linkages.push_back(std::move(linkage));
    } catch (const Error&) {
      // It may never be run.
    }
  }
  for (const Linkage& other : linkages) {
    if (fs::equivalent(other.mpi_library, linkages.front().mpi_library)) continue;
    throw Error(fmt::format(
        "'{}' names programs of two MPIs, {} and {}; start it as `mpiexec tutti exec PROGRAM`, with the right mpiexec",
        command[0], linkages.front().mpi_library.string(), other.mpi_library.string()));
  }
  if (!linkages.empty()) return linkages.front();
  const auto python = std::ranges::find_if(programs.found, is_python);
  return python != programs.found.end() ? ask_mpi4py(*python, variables) : Linkage{};
}

}  // namespace tutti::tools
