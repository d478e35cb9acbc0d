// The program behind `tutti check`. Its arguments: SARIF_FILE DATABASE SOURCE... -- FLAG..., where the first two may be
// empty.

#include <algorithm>
#include <cstdio>

#include "analysis/output.hpp"
#include "analysis/parse.hpp"
#include "analysis/rules.hpp"
#include "base/error.hpp"
#include "base/output_file.hpp"

namespace tutti::analysis {
namespace {

enum Status : int { clean, has_findings, failed };

Status check_program(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3 || std::find(arguments.begin() + 2, arguments.end(), "--") == arguments.end())
    throw Error("this program is a part of the command; run `tutti check`");
  const auto dashes = std::find(arguments.begin() + 2, arguments.end(), "--");
  const Sources sources{arguments[1], {arguments.begin() + 2, dashes}, {dashes + 1, arguments.end()}};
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

  const std::vector<Finding> findings = analysis.findings.sorted();
  const std::string warnings = as_warnings(findings);
  if (std::fwrite(warnings.data(), 1, warnings.size(), stdout) != warnings.size() || std::fflush(stdout) != 0)
    throw_errno("cannot write to standard output");
  if (sarif) sarif->write(as_sarif(findings));
  return findings.empty() ? clean : has_findings;
}

}  // namespace
}  // namespace tutti::analysis

int main(int argc, char** argv) {
  try {
    return tutti::analysis::check_program({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "tutti: %s\n", error.what());
    return tutti::analysis::failed;
  }
}
