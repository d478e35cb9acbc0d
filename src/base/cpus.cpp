#include "base/cpus.hpp"

#include <sched.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/assert.hpp"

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

std::string format_cpus(const CpuSet& cpus) {
  std::string text;
  for (std::size_t first = 0, end = 0; first < cpus.size(); first = end + 1) {
    for (end = first; end < cpus.size() && cpus[end];) ++end;
    if (end > first) text += (text.empty() ? "" : ",") + std::to_string(first);
    if (end > first + 1) text += '-' + std::to_string(end - 1);
  }
  return text;
}

double cpu_wait_seconds() {
  double running_nanoseconds = 0;
  double waiting_nanoseconds = 0;
  std::ifstream("/proc/self/schedstat") >> running_nanoseconds >> waiting_nanoseconds;
  return waiting_nanoseconds / 1e9;
}

std::optional<double> cpu_quota(const std::string& root) {
  std::optional<double> tightest;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::filesystem::path mount = std::filesystem::path(root + "/sys/fs/cgroup") / controllers;
    // Every ancestor group's limit applies too. In a container only the topmost, the mount itself, may be visible.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = group_quota(mount / group)) tightest = std::min(*quota, tightest.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return tightest;
}

int usable_cpus() {
  const auto allowed = static_cast<double>(allowed_cpus().count());
  return std::max(static_cast<int>(std::min(allowed, cpu_quota().value_or(allowed))), 1);
}

bool is_oversubscribed(std::span<const CpuSet> sets, int rank) {
  const CpuSet& mine = sets[rank];
  double load = 0;  // each rank spreads evenly over its own set
  for (const CpuSet& set : sets) load += static_cast<double>((set & mine).count()) / static_cast<double>(set.count());
  constexpr double rounding = 1e-6;
  return load > static_cast<double>(mine.count()) + rounding;
}

std::string processor_name() {
#if defined(__x86_64__)
  std::array<unsigned, 13> brand{};
  for (unsigned part = 0; part < 3; ++part)
    __get_cpuid(0x80000002 + part, &brand[4 * part], &brand[4 * part + 1], &brand[4 * part + 2], &brand[4 * part + 3]);
  // Virtual machines give several generations one brand.
  std::array<unsigned, 4> version{};
  __get_cpuid(1, &version[0], &version[1], &version[2], &version[3]);
  const unsigned family = (version[0] >> 8 & 0xf) + (version[0] >> 20 & 0xff);
  const unsigned model = (version[0] >> 4 & 0xf) | (version[0] >> 12 & 0xf0);
  return reinterpret_cast<const char*>(brand.data()) + (" family " + std::to_string(family)) + " model " +
         std::to_string(model);
#else
  std::string model;
  std::ifstream("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1") >> model;
  return "arm " + model;
#endif
}

bool do_lines_migrate() {
#if defined(__x86_64__)
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

bool has_fast_string_copies() {
#if defined(__x86_64__)
  constexpr unsigned zen_5 = 0x1a;
  unsigned version = 0;
  unsigned unused = 0;
  __get_cpuid(1, &version, &unused, &unused, &unused);
  const unsigned family = (version >> 8 & 0xf) + (version >> 20 & 0xff);
  return __builtin_cpu_is("intel") || (__builtin_cpu_is("amd") && family >= zen_5);
#else
  return false;
#endif
}

int usable_cores() {
  const CpuSet allowed = allowed_cpus();
  std::set<std::string> cores;
  for (std::size_t cpu = 0; cpu < allowed.size(); ++cpu) {
    if (!allowed[cpu]) continue;
    std::string siblings = std::to_string(cpu);
    std::ifstream("/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list") >> siblings;
    cores.insert(siblings);
  }
  return narrow<int>(cores.size());
}

}  // namespace tutti
