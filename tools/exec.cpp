// `tutti exec`: puts Tutti into the environment and becomes the program.
#include <algorithm>

#include "base/text.hpp"
#include "commands.hpp"
#include "failure.hpp"
#include "installation.hpp"
#include "launch/words.hpp"
#include "model/site_settings.hpp"
#include "process.hpp"

namespace tutti::tools {
namespace {

void prepend(Invocation& invocation, const std::string& variable, const std::string& entry) {
  const std::string rest = environment(variable);
  if ((rest + ':').starts_with(entry + ':')) return;  // an outer `tutti exec` did it
  invocation.variables.emplace_back(variable, rest.empty() ? entry : entry + ':' + rest);
}

void preload(Invocation& invocation, const Settings& settings) {
  require_preload();
  std::vector<std::string> libraries = {preload_path()};
  if (settings.shared_heap && settings.enable) {
    require_allocator();
    libraries.push_back(allocator_path());
    // That library reads no site's file.
    if (settings.heap_bytes > 0)
      invocation.variables.emplace_back("TUTTI_HEAP_SIZE", format_bytes(settings.heap_bytes));
  }
  // LD_PRELOAD is split at spaces and has no quoting, so such a folder goes by the search path.
  if (libraries.front().find(' ') != std::string::npos) {
    prepend(invocation, "LD_LIBRARY_PATH", preload_path().parent_path());
    for (std::string& library : libraries) library = std::filesystem::path(library).filename();
  }
  prepend(invocation, "LD_PRELOAD", join(libraries, ":"));
  // libtutti.so tells AddressSanitizer the same, but a program may have default options of its own.
  prepend(invocation, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

/// Its fork agent gets a program's name as the user wrote it. It would look in `--path`, the PATH and the working
/// folder.
std::string find_as_open_mpi(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  for (const std::string& folder : split_at_colons(environment("OMPI_exec_path"))) {
    if (const auto path = std::filesystem::path(folder) / name; !folder.empty() && is_executable(path)) return path;
  }
  return search_path(name).empty() && is_executable(name) ? "./" + name : name;
}

}  // namespace

void exec(const ExecOptions& options) {
  if (options.command.empty()) throw_usage("no program to run; write `tutti exec PROGRAM`");
  Invocation invocation{.words = options.command};
  if (options.encoded) {
    std::transform(invocation.words.begin(), invocation.words.end(), invocation.words.begin(), decode_word);
  }
  // The site may preload Tutti for all jobs.
  if (options.bare) invocation.variables.emplace_back("TUTTI_ENABLE", "off");
  if (options.bare) become(invocation);
  if (options.only_preloads) invocation.words[0] = find_as_open_mpi(invocation.words[0]);
  // A rank that opts out still tells the others so, and needs no valid settings for that.
  const auto opts_in = [](const std::string& assignment) { return to_lower(assignment).starts_with("enable="); };
  if (options.only_preloads || (has_opted_out() && std::ranges::none_of(options.shared.assignments, opts_in))) {
    preload(invocation, {});
    become(invocation);
  }
  const Choices choices = read_choices(options.shared);
  for (const auto& [name, value] : choices.given) {
    invocation.variables.emplace_back(find_setting(name).variable(), value);
  }
  preload(invocation, choices.settings);
  become(invocation);
}

}  // namespace tutti::tools
