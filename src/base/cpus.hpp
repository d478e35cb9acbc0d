#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <string>

namespace tutti {

using CpuSet = std::bitset<2048>;

/// The CPUs that the calling thread may run on.
CpuSet allowed_cpus();

/// Such as "0-3,8".
std::string format_cpus(const CpuSet& cpus);

/// For how long this process's main thread has been ready to run, and has had no CPU. 0 if the kernel does not say.
double cpu_wait_seconds();

/// The tightest CPU limit of this process's control groups, in CPUs. `root` stands for "/".
std::optional<double> cpu_quota(const std::string& root = "");

/// How many threads of this process can run at once, by both its affinity mask and its CPU quota.
int usable_cpus();

/// Whether ranks that may run on `sets` outnumber the CPUs of `sets[rank]`.
bool is_oversubscribed(std::span<const CpuSet> sets, int rank);

/// The processor's name and model, found without reading the description of every CPU.
std::string processor_name();

/// Whether cache lines migrate: a core that reads a line which another has just written takes it over, and can then
/// write it at no cost. A ping-pong buffer that two cores fill alternately is then faster than a long queue. Otherwise
/// a write is slow for as long as a reader caches the line.
bool do_lines_migrate();

/// Whether the processor's string instructions write whole cache lines without fetching them, and so beat a loop.
bool has_fast_string_copies();

/// The physical cores that this process may run on.
int usable_cores();

}  // namespace tutti
