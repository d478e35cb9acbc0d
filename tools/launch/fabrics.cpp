#include "launch/fabrics.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <optional>
#include <regex>

#include "launch/words.hpp"

namespace tutti::tools {

namespace fs = std::filesystem;

namespace {

using Parameters = std::map<std::string, std::string>;

/// UCX's own messaging layer stays, since it also serves GPUs within a node.
const std::map<std::string, std::vector<std::string>> spared = {{"btl", {"ofi", "openib", "uct", "usnic"}},
                                                                {"mtl", {"ofi", "psm", "psm2"}}};

bool has_rdma_device() {
  std::error_code absent;
  return std::ranges::any_of(std::array{"/sys/class/infiniband", "/sys/class/cxi"},
                             [&](const char* folder) { return !fs::is_empty(folder, absent) && !absent; });
}

/// Adds the file's parameters, except those that are there already. False if it has a line of another form.
bool read_parameters(const fs::path& path, Parameters& parameters) {
  static const std::regex assignment(R"x(\s*(?:(\w+)\s*=\s*"?([^"#]*?)"?\s*|#.*)?\s*)x");
  std::ifstream file(path);
  std::smatch parts;
  Parameters in_file;
  for (std::string line; std::getline(file, line);) {
    if (line.size() > 1000 || !std::regex_match(line, parts, assignment)) return false;
    if (parts[1].matched) in_file[parts[1]] = parts[2];
  }
  parameters.merge(in_file);
  return true;
}

/// Whether this parameter shows that someone wants a spared component, or has other files read.
bool forbids_sparing(const std::string& name, const std::string& value) {
  if (name.starts_with("mca_") && name.find("file") != std::string::npos) return true;
  if (name.find("common_ofi") != std::string::npos) return true;
  if (name == "pml") return !value.starts_with('^') && value.find("cm") != std::string::npos;
  for (const auto& [framework, components] : spared) {
    const std::string start = name.starts_with(framework + '_') ? name.substr(framework.size() + 1) : "";
    if (std::ranges::any_of(components, [&](const std::string& one) { return start.starts_with(one + '_'); }))
      return true;
  }
  return false;
}

/// Those that nothing may change: the environment's, and the site's overrides.
std::optional<Parameters> fixed_parameters(const fs::path& site) {
  Parameters parameters;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (text.starts_with("OPAL_SYSCONFDIR=") || text.starts_with("FI_PROVIDER=")) return std::nullopt;
    constexpr std::string_view prefix = "OMPI_MCA_";
    const std::size_t equals = text.find('=');
    if (text.starts_with(prefix))
      parameters[text.substr(prefix.size(), equals - prefix.size())] = text.substr(equals + 1);
  }
  if (!read_parameters(site / "openmpi-mca-params-override.conf", parameters)) return std::nullopt;
  return parameters;
}

}  // namespace

void spare_fabrics(Invocation& launch, const fs::path& launcher, const std::vector<std::string>& flags) {
  if (has_rdma_device() || mentions(flags, {"btl", "mtl", "pml", "ofi", "fi_provider", "-tune", "-am ", "mca_base"}))
    return;
  const fs::path prefix = fs::canonical(launcher).parent_path().parent_path();
  const fs::path site = prefix == "/usr" ? "/etc/openmpi" : prefix / "etc";
  const std::optional<Parameters> fixed = fixed_parameters(site);
  if (!fixed || access((site / "openmpi-mca-params.conf").c_str(), R_OK) != 0) return;

  Parameters all = *fixed;
  if (!read_parameters(environment("HOME") + "/.openmpi/mca-params.conf", all) ||
      !read_parameters(site / "openmpi-mca-params.conf", all) ||
      std::ranges::any_of(all, [](const auto& entry) { return forbids_sparing(entry.first, entry.second); })) {
    return;
  }
  for (const auto& [framework, components] : spared) {
    std::string excluded = all[framework];
    if (fixed->contains(framework) || !(excluded.empty() || excluded.starts_with('^'))) continue;
    for (const std::string& component : components) excluded += (excluded.empty() ? '^' : ',') + component;
    launch.variables.emplace_back("OMPI_MCA_" + framework, excluded);
  }
}

}  // namespace tutti::tools
