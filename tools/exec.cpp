// `tutti exec`: puts Tutti into the environment and becomes the program.
#include <algorithm>

#include "commands.hpp"
#include "failure.hpp"
#include "installation.hpp"
#include "launch/words.hpp"
#include "process.hpp"

namespace tutti::tools {
namespace {

void prepend(Invocation& invocation, const std::string& variable, const std::string& entry) {
  const std::string rest = environment(variable);
  if ((rest + ':').starts_with(entry + ':')) return;  // an outer `tutti exec` did it
  invocation.variables.emplace_back(variable, rest.empty() ? entry : entry + ':' + rest);
}

void preload(Invocation& invocation) {
  require_preload();
  const std::filesystem::path library = preload_path();
  if (library.string().find(' ') == std::string::npos) return prepend(invocation, "LD_PRELOAD", library);
  // LD_PRELOAD is split at spaces and has no quoting, so the folder goes by the search path.
  prepend(invocation, "LD_LIBRARY_PATH", library.parent_path());
  prepend(invocation, "LD_PRELOAD", library.filename());
}

}  // namespace

void exec(const ExecOptions& options) {
  if (options.command.empty()) throw_usage("no program to run; write `tutti exec PROGRAM`");
  Invocation invocation{.words = options.command};
  if (options.encoded) {
    std::transform(invocation.words.begin(), invocation.words.end(), invocation.words.begin(), decode_word);
  }
  const Choices choices = read_choices(options.shared);
  for (const auto& [name, value] : choices.given) {
    invocation.variables.emplace_back(find_setting(name).variable(), value);
  }
  preload(invocation);
  become(invocation);
}

}  // namespace tutti::tools
