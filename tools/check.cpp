// `tutti check`. The analysis is a program of its own, since only it needs Clang's libraries.
#include "commands.hpp"
#include "failure.hpp"
#include "installation.hpp"
#include "launch/words.hpp"
#include "process.hpp"

namespace tutti::tools {
namespace {

/// The folders of the headers of the MPI on the PATH, as flags that yield to the user's own.
std::vector<std::string> mpi_header_flags() {
  std::vector<std::string> flags;
  const std::vector<std::filesystem::path> wrappers = search_path("mpicc");
  if (wrappers.empty()) return flags;
  std::string command;
  if (read_lines({{wrappers.front(), "-show"}}, [&](const std::string& line) { command = line; }) != 0) return flags;
  for (const std::string& word : split_flags("mpicc -show", command)) {
    if (word.starts_with("-I")) flags.push_back("-idirafter" + word.substr(2));
  }
  return flags;
}

}  // namespace

void check(const CheckOptions& options) {
  std::vector<std::string> sources = options.sources;
  std::filesystem::path database = options.database;
  if (database.empty() && sources.size() == 1 &&
      (sources[0].ends_with(".json") || std::filesystem::is_directory(sources[0]))) {
    database = sources[0];
    sources.clear();
  }
  if (database.empty() && sources.empty())
    throw_usage("there is nothing to check; name source files, or the compile_commands.json of a build");
  if (std::filesystem::is_directory(database)) database /= "compile_commands.json";
  if (!is_executable(analyzer_path())) {
    throw_usage("Tutti is built without `check` (" + analyzer_path().string() +
                " is missing); install Clang's development libraries and run `make` again");
  }
  std::vector<std::string> words = {analyzer_path(), options.sarif_path, database, options.shows_all ? "all" : ""};
  words.insert(words.end(), sources.begin(), sources.end());
  words.emplace_back("--");
  words.insert(words.end(), options.flags.begin(), options.flags.end());
  for (const std::string& flag : mpi_header_flags()) words.push_back(flag);
  become({words});
}

}  // namespace tutti::tools
