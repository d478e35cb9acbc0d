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
#include "launch/installed_mpi.hpp"
#include "launch/launcher.hpp"
#include "memory/heap.hpp"
#include "memory/peers.hpp"
#include "memory/segment.hpp"
#include "model/links_file.hpp"
#include "model/site_settings.hpp"
#include "process.hpp"
#include "schedule/catalogue.hpp"
#include "simulator/processes.hpp"
#include "topology/machine.hpp"
#include "transport/aggregation/secret.hpp"
#include "transport/compression/codec.hpp"

namespace tutti::tools {
namespace {

constexpr std::size_t label_width = 22;
constexpr std::size_t text_width = 80 - 2 - label_width;

void heading(std::string_view title) { fmt::print("\n{}\n", title); }
void row(std::string_view label, std::string_view text) {
  if (label.size() >= label_width) fmt::print("  {}\n", std::exchange(label, ""));
  fmt::print("  {:<{}}{}\n", label, label_width, text);
}

/// The items in as many rows as they need.
void list_row(std::string_view label, const std::vector<std::string>& items) {
  std::string line;
  for (const std::string& item : items) {
    if (!line.empty() && line.size() + item.size() + 3 > text_width)
      row(std::exchange(label, ""), std::exchange(line, "") + ',');
    line += (line.empty() ? "" : ", ") + item;
  }
  if (!line.empty()) row(label, line);
}

void show_mpis() {
  heading("MPIs, the loaded one first");
  const std::vector<InstalledMpi> mpis = installed_mpis();
  if (mpis.empty()) row("none", "install one, or load its module");
  for (const InstalledMpi& mpi : mpis) {
    std::string title(mpi.family.title);
    std::string text;
    try {
      require_binding(mpi.family);
      title = release_of(mpi).title();
      text = choose_launcher(mpi.linkage()).path;
    } catch (const Error& error) {
      text = error.what();
    }
    row(title, text);
  }
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void show_machine() {
  heading("Machine");
  try {
    const Machine topology = read_machine();
    list_row("processor", {topology.cpu_model, fmt::format("with {} kernels", name_of(supported_simd().front()))});
    row("topology", fmt::format("{}, {}, {}, {}", counted(topology.sockets.size(), "socket"),
                                counted(topology.numa_domains.size(), "NUMA domain"), counted(topology.cores, "core"),
                                counted(topology.threads, "thread")));
    std::vector<std::string> caches;
    caches.reserve(topology.caches.size());
    for (const auto& cache : topology.caches)
      caches.push_back(fmt::format("{} L{} of {}", cache.domains.size(), cache.level, format_bytes(cache.bytes)));
    list_row("caches", caches);
  } catch (const Error& error) {
    row("topology", fmt::format("unknown: {}", error.what()));
  }
  const std::optional<double> quota = cpu_quota();
  row("CPUs allowed",
      std::to_string(allowed_cpus().count()) + (quota ? fmt::format(", with a quota of {:g}", *quota) : ""));
}

/// Something that Tutti can use. Its probe says how, or throws Error.
struct Mechanism {
  std::string_view name;
  std::string (*probe)();
};

std::string probe_shared_heap() {
  require_allocator();
  const Heap* heap = Heap::create(Heap::allowed_capacity_bytes());
  if (heap == nullptr) throw Error("it needs memfd, vm.overcommit_memory other than 2, and room under `ulimit -fnv`");
  return fmt::format("yes, up to {} MiB per rank", heap->capacity_bytes() / mib);
}

std::string probe_kernel_copies() {
  const int sent = 1;
  int received = 0;
  if (!PeerMemory{.process = getpid()}.read(&received, &sent, sizeof sent)) throw_errno("process_vm_readv");
  int scope = 0;
  std::ifstream("/proc/sys/kernel/yama/ptrace_scope") >> scope;
  return scope == 0 ? "yes, where it proves faster" : "only if the MPI lifts kernel.yama.ptrace_scope";
}

std::string probe_gpu() {
  const std::filesystem::path folder = plug_in_folder();
  if (!std::filesystem::exists(folder / "cuda.so")) throw Error("Tutti was built without the CUDA toolkit 12 or later");
  std::string reason;
  const std::unique_ptr<gpu::Gpus> gpus = gpu::Gpus::load(folder, reason);
  if (!gpus) throw Error("this machine has no driver for CUDA 12 or later (" + reason + ")");
  const gpu::Gpu& first = gpus->start(0);
  if (!first.has_kernels()) return fmt::format("only contiguous ones: {}", first.failure_of_kernels());
  return fmt::format("yes, the first GPU is at {}", first.bus_id().data());
}

std::string probe_analyzer() {
  if (!is_executable(analyzer_path())) throw Error("Tutti was built without the libraries of Clang 14");
  return "yes";
}

constexpr std::array mechanisms = {
    Mechanism{"preloading", [] { return require_preload(), "yes: " + preload_path().string(); }},
    Mechanism{"shared memory", [] { return Segment::create(mib), std::string("yes"); }},
    Mechanism{"shared heap", probe_shared_heap},
    Mechanism{"kernel copies (CMA)", probe_kernel_copies},
    Mechanism{"GPU buffers (CUDA)", probe_gpu},
    Mechanism{"lossless compression", [] { return Codec(0), std::string("yes"); }},
    Mechanism{"lossy compression", [] { return Codec(1), std::string("yes"); }},
    Mechanism{"aggregation server", [] { return aggregation::Secret::random(), std::string("yes"); }},
    Mechanism{"tutti check", probe_analyzer},
    Mechanism{"tutti simulate", [] { return require_simgrid(), std::string("yes"); }}};

void show_mechanisms(bool shows_all) {
  heading("Mechanisms");
  std::vector<std::string> usable;
  std::vector<std::string> missing;
  for (const auto& [name, probe] : mechanisms) {
    std::string outcome;
    try {
      outcome = probe();
    } catch (const Error& error) {
      outcome = fmt::format("no: {}", error.what());
    }
    if (shows_all || outcome.starts_with("only")) {
      row(name, outcome);
    } else {
      (outcome.starts_with("yes") ? usable : missing).emplace_back(name);
    }
  }
  list_row("usable", usable);
  list_row("missing", missing);
  std::vector<std::string> sets;
  for (const Simd simd : supported_simd()) sets.emplace_back(name_of(simd));
  if (shows_all) list_row("instruction sets", sets);
}

/// Reads each variable alone, so that a bad one spoils only its own line.
std::string current_value(const Setting& setting, Settings settings) {
  const std::string text = environment(setting.variable());
  if (!text.empty() && !setting.apply(settings, text)) return "'" + text + "', which is invalid";
  return setting.print(settings);
}

void show_changes(const Settings& site) {
  heading("In force");
  if (std::error_code absent; std::filesystem::exists(site_settings_path(), absent))
    row("site's settings", site_settings_path().string());
  std::vector<std::string> changes;
  for (const Setting& setting : setting_table()) {
    if (const std::string value = current_value(setting, site); value != setting.fallback)
      changes.push_back(setting.name + '=' + value);
  }
  changes.empty() ? row("settings", "the defaults") : list_row("settings", changes);
}

void show_tuning(Settings settings, bool shows_all) {
  if (const std::string path = environment("TUTTI_TUNING"); !path.empty()) settings.set("tuning", path);
  row("tuning", tuning_path(settings).value_or("none; `tutti tune` makes one"));
  try {
    const Tuning tuning = load_tuning(settings);
    if (const std::string warning = warning_about(tuning, settings); !warning.empty()) row("warning", warning);
    if (!shows_all) return;
    for (const TunedTeam& team : tuning.teams)
      row("measured",
          fmt::format("{} ranks on {}{}{}; {}", team.shape.ranks, counted(team.shape.nodes, "node"),
                      team.shape.oversubscribed ? ", oversubscribed" : "",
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

void show_settings(const Settings& site) {
  heading("Settings (change one with --set NAME=VALUE or its variable)");
  for (const Setting& setting : setting_table()) {
    if (setting.is_for_tests) continue;
    row(setting.name, fmt::format("{} ({}; default {}; {})", current_value(setting, site), setting.variable(),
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

void info(bool shows_all) {
  fmt::print("tutti {}{}\n", TUTTI_VERSION,
             shows_all ? "" : "; `tutti info --all` has the causes, algorithms and settings");
  Settings site;
  try {
    site = site_settings();
  } catch (const Error&) {
    // The last step reports it.
  }
  show_mpis();
  show_machine();
  show_mechanisms(shows_all);
  show_changes(site);
  show_tuning(site, shows_all);
  if (shows_all) {
    show_algorithms();
    show_schedules();
    show_settings(site);
  }
  // Checked last, because the message about a bad variable sends people here for the list.
  read_choices({});
}

}  // namespace tutti::tools
