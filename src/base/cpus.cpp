#include "base/cpus.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace tutti {
namespace {

/// The limit that one group sets, in either version of the interface. "max" and -1 mean none.
std::optional<double> group_quota(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream unified(group / "cpu.max"); unified) {
    unified >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return quota / period;
}

}  // namespace

CpuSet allowed_cpus() {
  constexpr std::size_t limit = CpuSet().size();
  cpu_set_t mask[limit / CPU_SETSIZE];
  CpuSet cpus;
  if (sched_getaffinity(0, sizeof mask, mask) != 0) return cpus.set();
  for (std::size_t cpu = 0; cpu < limit; ++cpu) cpus[cpu] = CPU_ISSET_S(cpu, sizeof mask, mask);
  return cpus;
}

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> tightest;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::filesystem::path mount = std::filesystem::path(root + "/sys/fs/cgroup") / controllers;
    // Every ancestor limits too. In a container only the last one, the mount itself, may be visible.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = group_quota(mount / group)) tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return tightest;
}

bool is_crowded(std::span<const CpuSet> sets, int rank) {
  const CpuSet& mine = sets[rank];
  double load = 0;  // each rank spreads evenly over its own set
  for (const CpuSet& set : sets) load += static_cast<double>((set & mine).count()) / static_cast<double>(set.count());
  constexpr double rounding = 1e-6;
  return load > static_cast<double>(mine.count()) + rounding;
}

bool do_lines_migrate() {
#if defined(__x86_64__)
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

}  // namespace tutti
