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
  std::erase_if(words, [&](const std::string& word) { return unknown.contains(word); });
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
    drop_unknown_flags(words);
    // GCC's default, which is newer than Clang's.
    if (language_of(command.Filename) == types::TY_CXX) words.insert(words.begin() + 1, "-std=gnu++17");
    words.insert(words.end(), sources.flags.begin(), sources.flags.end());
    for (const auto& adjust : {tooling::getClangStripOutputAdjuster(), tooling::getClangStripDependencyFileAdjuster(),
                               tooling::getClangSyntaxOnlyAdjuster()})
      words = adjust(words, command.Filename);
    words.insert(words.end(), {"-w", "-Qunused-arguments", "-resource-dir=" TUTTI_CLANG_RESOURCES});
  }
  return commands;
}

}  // namespace tutti::analysis
