// `tutti info`: what Tutti finds on this machine and what it can be told.
#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "base/cpus.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "coll/select/tuned.hpp"
#include "commands.hpp"
#include "gpu/gpus.hpp"
#include "installation.hpp"
#include "kernels/simd.hpp"
#include "launch/launcher.hpp"
#include "memory/heap.hpp"
#include "memory/peers.hpp"
#include "memory/segment.hpp"
#include "model/links_file.hpp"
#include "process.hpp"
#include "schedule/catalogue.hpp"
#include "simulator/processes.hpp"
#include "topology/machine.hpp"
#include "transport/aggregation/secret.hpp"
#include "transport/compression/codec.hpp"

namespace tutti::tools {
namespace {

void heading(std::string_view title) { fmt::print("\n{}\n", title); }
void row(std::string_view label, std::string_view text) {
  constexpr std::size_t width = 22;
  if (label.size() >= width) fmt::print("  {}\n", std::exchange(label, ""));
  fmt::print("  {:<{}}{}\n", label, width, text);
}

/// Shows what `probe` returns, or why it failed.
template <class Probe>
void probed_row(std::string_view label, Probe probe) {
  try {
    row(label, probe());
  } catch (const Error& error) {
    row(label, fmt::format("no: {}", error.what()));
  }
}

void show_mpis() {
  heading("MPIs");
  const std::vector<Launcher> launchers = launchers_on_path();
  for (const Family& family : families) {
    const char* binding = std::filesystem::exists(binding_path(family))
                              ? "Tutti is built for it"
                              : "Tutti is not built for it (install its headers and run `make`)";
    bool found = false;
    for (const Launcher& launcher : launchers) {
      if (launcher.family != family) continue;
      row(family.title, fmt::format("{}, version {}; {}", launcher.path.string(), version_of(launcher), binding));
      found = true;
    }
    if (!found) row(family.title, fmt::format("no launcher on the PATH; {}", binding));
  }
  for (const Launcher& launcher : launchers) {
    if (!launcher.family) row("other", fmt::format("{}, version {}", launcher.path.string(), version_of(launcher)));
  }
  row("standard ABI", "Tutti is built for it, on any MPI that has libmpi_abi");
  if (!launchers.empty())
    row("fallback launcher", launchers.front().path.string() + ", where a command does not show its MPI");
}

void show_machine() {
  heading("Machine");
  try {
    const Machine topology = read_machine();
    row("processor", topology.cpu_model);
    row("sockets", std::to_string(topology.sockets.size()));
    row("NUMA domains", std::to_string(topology.numa_domains.size()));
    row("cores", fmt::format("{}, with {} hardware threads in all", topology.cores, topology.threads));
    for (const auto& cache : topology.caches) {
      row(fmt::format("L{} caches", cache.level),
          fmt::format("{} of {}", cache.domains.size(), format_bytes(cache.bytes)));
    }
  } catch (const Error& error) {
    row("topology", fmt::format("unknown: {}", error.what()));
  }
  row("CPUs allowed", std::to_string(allowed_cpus().count()));
  const std::optional<double> quota = cpu_quota();
  row("CPU quota", quota ? fmt::format("{:g} CPUs", *quota) : "none");
}

void show_mechanisms() {
  heading("Mechanisms");
  probed_row("preloading", [] {
    require_preload();
    return "yes: " + preload_path().string();
  });
  probed_row("shared memory (memfd)", [] {
    Segment::create(std::size_t{1} << 20);
    return "yes";
  });
  probed_row("shared heap", [] {
    require_allocator();
    const Heap* heap = Heap::create(Heap::allowed_capacity_bytes());
    if (heap == nullptr) throw Error("it needs memfd, vm.overcommit_memory other than 2, and room under `ulimit -fnv`");
    return fmt::format("yes, up to {} MiB per rank", heap->capacity_bytes() / mib);
  });
  probed_row("kernel copies (CMA)", [] {
    const int sent = 1;
    int received = 0;
    if (!PeerMemory{.process = getpid()}.read(&received, &sent, sizeof sent)) throw_errno("process_vm_readv");
    int scope = 0;
    std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
    return scope == 0 ? "yes, where it proves faster" : "only if the MPI lifts kernel.yama.ptrace_scope for its ranks";
  });
  probed_row("GPU buffers (CUDA)", [] {
    const std::filesystem::path folder = plug_in_folder();
    if (!std::filesystem::exists(folder / "cuda.so"))
      throw Error("Tutti was built without the CUDA toolkit 12 or later");
    std::string reason;
    const std::unique_ptr<gpu::Gpus> gpus = gpu::Gpus::load(folder, reason);
    if (!gpus) throw Error("this machine has no driver for CUDA 12 or later (" + reason + ")");
    const gpu::Gpu& first = gpus->start(0);
    if (!first.has_kernels()) return fmt::format("only contiguous ones: {}", first.failure_of_kernels());
    return fmt::format("yes, the first GPU is at {}", first.bus_id().data());
  });
  probed_row("lossless compression", [] { return Codec(0), "yes"; });
  probed_row("lossy compression", [] { return Codec(1), "yes"; });
  probed_row("aggregation server", [] { return aggregation::Secret::random(), "yes"; });
  probed_row("tutti check", [] {
    if (!is_executable(analyzer_path())) throw Error("Tutti was built without the libraries of Clang 14");
    return "yes";
  });
  probed_row("tutti simulate", [] { return require_simgrid(), "yes"; });
  const std::vector<Simd> supported = supported_simd();
  for (const Simd simd : {Simd::avx512, Simd::avx2, Simd::neon, Simd::baseline}) {
    const auto place = std::find(supported.begin(), supported.end(), simd);
    const char* usable = place == supported.begin() ? "yes, the default" : "yes";
    row(fmt::format("{} kernels", name_of(simd)), place == supported.end() ? "no: this CPU lacks it" : usable);
  }
}

void show_tuning() {
  heading("Tuning (`tutti info COLLECTIVE SIZE` explains one call)");
  Settings settings;
  if (const std::string path = environment("TUTTI_TUNING"); !path.empty()) settings.set("tuning", path);
  row("file", tuning_path(settings).value_or("none; `tutti tune` makes one"));
  try {
    const Tuning tuning = load_tuning(settings);
    if (const std::string warning = warning_about(tuning, settings); !warning.empty()) row("warning", warning);
    for (const TunedTeam& team : tuning.teams)
      row("measured",
          fmt::format("{} ranks on {} node{}{}{}; {}", team.shape.ranks, team.shape.nodes,
                      team.shape.nodes > 1 ? "s" : "", team.shape.oversubscribed ? ", oversubscribed" : "",
                      team.shape.shared_heap ? ", with the shared heap" : "", team.mpi.empty() ? "any MPI" : team.mpi));
    for (std::size_t tier = 0; tier < tier_names.size(); ++tier) {
      if (const Level& level = tuning.model.levels[tier]; level.is_measured())
        row(fmt::format("LogGP, {}", tier_names[tier]), describe(level.log_gp()));
    }
  } catch (const Error& error) {
    row("broken", error.what());
  }
}

void show_algorithms() {
  heading("Algorithms (choose one with --set COLLECTIVE=NAME)");
  std::optional<Collective> previous;
  for (const TableEntry& entry : algorithm_table()) {
    row(entry.collective == previous ? "" : name_of(entry.collective),
        fmt::format("{:<15}{}", entry.algorithm->name, entry.algorithm->summary));
    previous = entry.collective;
  }
}

void show_schedules() {
  heading("Schedules between nodes (choose one with --set schedule=NAME)");
  std::optional<Collective> previous;
  for (const auto& [collective, algorithm] : catalogue()) {
    row(collective == previous ? "" : name_of(collective),
        fmt::format("{:<15}{}", algorithm->name, algorithm->summary));
    previous = collective;
  }
  for (const HierAlgorithm& algorithm : other_algorithms)
    row(algorithm.collectives, fmt::format("{:<15}{}", algorithm.name, algorithm.summary));
  for (const HierAlgorithm& algorithm : opt_in_algorithms)
    row(algorithm.collectives, fmt::format("{:<15}{}", algorithm.name, algorithm.summary));
}

/// Reads each variable alone, so that a bad one spoils only its own line.
std::string current_value(const Setting& setting) {
  Settings settings;
  const std::string text = environment(setting.variable());
  if (!text.empty() && !setting.apply(settings, text)) return "'" + text + "', which is invalid";
  return setting.print(settings);
}

void show_settings() {
  heading("Settings (change one with --set NAME=VALUE or its variable)");
  for (const Setting& setting : setting_table()) {
    if (setting.is_for_tests) continue;
    row(setting.name, fmt::format("{} ({}; default {}; {})", current_value(setting), setting.variable(),
                                  setting.fallback, setting.values));
    row("", setting.help);
  }
}

}  // namespace

void show_links(const std::string& path) {
  const LinksFile file = LinksFile::read(path);
  fmt::print("{:>6}  {:<20} {:<20} {:>10}  {}\n", "line", "from", "to", "Gbit/s", "latency");
  for (const LinksFile::Heading& each : file.headings()) fmt::print("{:>6}  counts as a heading\n", each.line);
  for (const LinksFile::Rule& rule : file.rules()) {
    fmt::print("{:>6}  {:<20} {:<20} {:>10.4g}  {}\n", rule.line, rule.from, rule.to, 8e-9 / rule.seconds_per_byte,
               rule.latency_seconds ? format_seconds(*rule.latency_seconds) : "as before");
  }
}

void info() {
  fmt::print("tutti {}\n", TUTTI_VERSION);
  show_mpis();
  show_machine();
  show_mechanisms();
  show_tuning();
  show_algorithms();
  show_schedules();
  show_settings();
  // Checked last, because the message about a bad variable sends people here for the list.
  read_choices({});
}

}  // namespace tutti::tools
