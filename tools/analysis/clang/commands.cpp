#include "analysis/clang/commands.hpp"

#include <clang/Driver/Options.h>
#include <clang/Driver/Types.h>
#include <clang/Tooling/ArgumentsAdjusters.h>
#include <clang/Tooling/JSONCompilationDatabase.h>
#include <llvm/Option/ArgList.h>
#include <llvm/Option/OptTable.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <filesystem>

#include "base/error.hpp"

namespace tutti::analysis {
namespace {

namespace fs = std::filesystem;
namespace tooling = clang::tooling;
namespace types = clang::driver::types;
using Commands = std::vector<tooling::CompileCommand>;

types::ID language_of(const std::string& file) {
  return types::lookupTypeForExtension(llvm::StringRef(file).rsplit('.').second);
}

bool is_source(const std::string& file) {
  return language_of(file) == types::TY_C || language_of(file) == types::TY_CXX;
}

void require_source(const std::string& file) {
  if (!fs::is_regular_file(file))
    throw Error("there is no file '" + file + "'; name C or C++ source files, or one compile_commands.json");
  if (!is_source(file))
    throw Error("'" + file + "' is not named like a C or C++ source file; only those can be checked");
}

fs::path file_of(const tooling::CompileCommand& command) {
  return fs::weakly_canonical(fs::path(command.Directory) / command.Filename);
}

Commands read_database(const Sources& sources) {
  const auto refusal = [&](const std::string& cause) {
    return Error("cannot read '" + sources.database + "' (" + cause +
                 "); CMake writes it with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and Bear does for other builds");
  };
  if (!fs::is_regular_file(sources.database)) throw refusal("there is no such file");
  std::string cause;
  std::unique_ptr<tooling::CompilationDatabase> database =
      tooling::JSONCompilationDatabase::loadFromFile(sources.database, cause, tooling::JSONCommandLineSyntax::Gnu);
  if (!database) throw refusal(cause);
  Commands all =
      tooling::expandResponseFiles(std::move(database), llvm::vfs::getRealFileSystem())->getAllCompileCommands();

  std::set<fs::path> missing;
  for (const std::string& file : sources.files) missing.insert(fs::canonical(file));
  std::set<fs::path> seen;
  std::erase_if(all, [&](const tooling::CompileCommand& command) {
    const fs::path file = file_of(command);
    const bool is_wanted = sources.files.empty() || missing.erase(file) > 0;
    return !is_wanted || !is_source(command.Filename) || command.CommandLine.empty() || !seen.insert(file).second;
  });
  if (!missing.empty())
    throw Error("'" + sources.database + "' has no command for '" + missing.begin()->string() +
                "'; check it without -p");
  if (all.empty()) throw refusal("it has no C or C++ file");
  return all;
}

/// A build's commands are often GCC's.
void drop_unknown_flags(std::vector<std::string>& words) {
  std::vector<const char*> texts(words.size() - 1);
  std::transform(words.begin() + 1, words.end(), texts.begin(), [](const std::string& word) { return word.c_str(); });
  namespace options = clang::driver::options;
  unsigned missing_at = 0;
  unsigned missing = 0;
  const llvm::opt::InputArgList parsed = clang::driver::getDriverOptTable().ParseArgs(
      texts, missing_at, missing, 0, options::NoDriverOption | options::CLOption | options::FlangOnlyOption);
  std::set<std::string> unknown;
  for (const llvm::opt::Arg* flag : parsed) {
    if (flag->getOption().matches(options::OPT_UNKNOWN) || flag->getOption().hasFlag(options::Unsupported))
      unknown.insert(texts[flag->getIndex()]);
  }
  // Clang 14 knows these, but not all their values, and they only shape the code.
  constexpr std::array shaping = {"-march=",    "-mtune=",       "-mcpu=", "-flto",
                                  "-fsanitize", "-fno-sanitize", "-ffp-",  "-fprofile-"};
  const auto is_intels_target = [](const std::string& word) {
    return word.starts_with("-x") && word.size() > 2 && std::isupper(word[2]) != 0;
  };
  words.erase(std::remove_if(words.begin() + 1, words.end(),
                             [&](const std::string& word) {
                               if (word == "-march=native") return false;
                               return unknown.contains(word) || is_intels_target(word) ||
                                      std::any_of(shaping.begin(), shaping.end(),
                                                  [&](const char* start) { return word.starts_with(start); });
                             }),
              words.end());
}

std::vector<std::string> in_clangs_words(const std::vector<std::string>& words) {
  static const std::map<std::string, std::string> standards = {
      {"c++23", "c++2b"},     {"c++26", "c++2b"},     {"c++2c", "c++2b"}, {"gnu++23", "gnu++2b"},
      {"gnu++26", "gnu++2b"}, {"gnu++2c", "gnu++2b"}, {"c23", "c2x"},     {"gnu23", "gnu2x"}};
  std::vector<std::string> made;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const auto standard =
        word->starts_with("-std=") ? standards.find(word->substr(std::strlen("-std="))) : standards.end();
    const bool is_passed_on = word != words.begin() && word[-1] == "-Xclang";
    if (*word == "-fp-model" && word + 1 != words.end()) {
      ++word;
    } else if (*word == "-include" && !is_passed_on) {
      // The driver would take GCC's precompiled header beside the file for its own.
      made.insert(made.end(), {"-Xclang", "-include", "-Xclang"});
    } else {
      made.push_back(standard != standards.end() ? "-std=" + standard->second : *word);
    }
  }
  return made;
}

}  // namespace

Commands commands_for(const Sources& sources) {
  for (const std::string& file : sources.files) require_source(file);
  Commands commands;
  if (sources.database.empty()) {
    for (const std::string& file : sources.files) {
      const std::string path = fs::absolute(file);
      commands.emplace_back(fs::current_path().string(), path, std::vector<std::string>{"cc", "-fopenmp", path}, "");
    }
  } else {
    commands = read_database(sources);
  }
  for (tooling::CompileCommand& command : commands) {
    std::vector<std::string>& words = command.CommandLine;
    words = in_clangs_words(words);
    drop_unknown_flags(words);
    // GCC's default, which is newer than Clang's.
    if (language_of(command.Filename) == types::TY_CXX) words.insert(words.begin() + 1, "-std=gnu++17");
    const std::vector<std::string> flags = in_clangs_words(sources.flags);
    words.insert(words.end(), flags.begin(), flags.end());
    for (const auto& adjust : {tooling::getClangStripOutputAdjuster(), tooling::getClangStripDependencyFileAdjuster(),
                               tooling::getClangSyntaxOnlyAdjuster()})
      words = adjust(words, command.Filename);
    words.insert(words.end(), {"-w", "-Qunused-arguments", "-resource-dir=" TUTTI_CLANG_RESOURCES});
  }
  return commands;
}

}  // namespace tutti::analysis
