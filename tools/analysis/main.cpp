// The program behind `tutti check`. Its arguments: SARIF_FILE DATABASE ALL SOURCE... -- FLAG..., where the first three
// may be empty.

#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <future>

#include "analysis/output.hpp"
#include "analysis/parse.hpp"
#include "analysis/rules.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"

namespace tutti::analysis {
namespace {

enum Status : int { clean, has_findings, failed };

Status check_program(const std::vector<std::string>& arguments) {
  if (arguments.size() < 4 || std::find(arguments.begin() + 3, arguments.end(), "--") == arguments.end())
    throw Error("this program is a part of the command; run `tutti check`");
  const auto dashes = std::find(arguments.begin() + 3, arguments.end(), "--");
  const Sources sources{arguments[1], {arguments.begin() + 3, dashes}, {dashes + 1, arguments.end()}};
  std::optional<OutputFile> sarif;
  if (!arguments[0].empty()) {
    // As when the file's name has been forgotten before a list of sources.
    const std::string extension = std::filesystem::path(arguments[0]).extension();
    const std::set<std::string> precious = {".c", ".C", ".cc", ".cpp", ".cxx", ".c++", ".h", ".hpp"};
    if (precious.contains(extension) || arguments[0].ends_with("compile_commands.json"))
      throw Error("--sarif would overwrite '" + arguments[0] + "'; give it a name such as findings.sarif");
    sarif.emplace(arguments[0]);
  }

  const Program program = parse(sources);
  Analysis analysis(program);
  check_order(analysis);
  check_arguments(analysis);
  check_threads(analysis);

  std::vector<Finding> findings = analysis.findings.sorted();
  const std::size_t hidden = arguments[2].empty() ? std::erase_if(findings, std::mem_fn(&Finding::is_doubtful)) : 0;
  const std::string warnings = as_warnings(findings);
  if (std::fwrite(warnings.data(), 1, warnings.size(), stdout) != warnings.size() || std::fflush(stdout) != 0)
    throw_errno("cannot write to standard output");
  if (hidden > 0) std::fprintf(stderr, "tutti: doubtful findings: %zu; --all shows them\n", hidden);
  if (sarif) sarif->write(as_sarif(findings));
  return findings.empty() ? clean : has_findings;
}

}  // namespace
}  // namespace tutti::analysis

int main(int argc, char** argv) {
  // Clang and the analysis both recurse once for each operator of an expression.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{512} << 20);
  pthread_setattr_default_np(&attributes);
  try {
    return std::async(std::launch::async, tutti::analysis::check_program,
                      std::vector<std::string>(argv + 1, argv + argc))
        .get();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tutti: %s\n", error.what());
    return tutti::analysis::failed;
  }
}
