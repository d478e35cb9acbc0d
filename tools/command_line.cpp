// Every flag of the command. This is the only file that includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "base/text.hpp"
#include "commands.hpp"
#include "failure.hpp"
#include "network/graph.hpp"

namespace tutti::tools {
namespace {

using Words = std::vector<std::string>;

/// CLI11 never sees a program and its arguments, or a compiler's flags, so their place in the usage line is added here.
class UsageFormatter : public CLI::Formatter {
 public:
  explicit UsageFormatter(std::string rest) : rest_(std::move(rest)) {}

  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return "Usage: " + name + " [OPTIONS] " + rest_ + '\n';
  }

 private:
  std::string rest_;
};

/// Adds an option that takes one decimal number from `least` to `most`.
template <class Number>
CLI::Option* add_number(CLI::App& app, const std::string& flag, Number& target, Number least, Number most,
                        const std::string& accepted, const std::string& help) {
  const auto parse = [=, &target](const std::string& text) {
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, target);
    const bool in_range = target >= least && target <= most;
    if (error != std::errc{} || rest != end || !in_range) {
      throw_usage(flag + " cannot be '" + text + "'; use " + accepted);
    }
  };
  return app.add_option_function<std::string>(flag, parse, help);
}

/// Adds an option that takes items with commas between them. CLI11's own splitting drops empty items, and then takes
/// the next flag for a value.
void add_list(CLI::App& app, const std::string& flag, Words& target, const std::string& help) {
  const auto parse = [&target](const std::string& text) {
    target.clear();
    std::istringstream items(text + ',');
    for (std::string item; std::getline(items, item, ',');) target.push_back(item);
  };
  app.add_option_function<std::string>(flag, parse, help)->type_name("LIST");
}

std::string refuse_empty_name(const std::string& path) { return path.empty() ? "the file name is empty" : ""; }

void add_file(CLI::App& app, const std::string& flag, std::string& target, const std::string& help,
              const std::string& type = "FILE") {
  app.add_option(flag, target, help)->type_name(type)->check(refuse_empty_name);
}

/// The options that bear on the choice of an algorithm.
void add_choices(CLI::App& app, SharedOptions& options) {
  app.add_flag("--shared-heap", options.shared_heap,
               "Put MPI_Alloc_mem and large blocks from malloc where other ranks can reach them");
  app.add_flag("--reproducible", options.reproducible, "Give reductions the same bits wherever the ranks run");
  app.add_option("--set", options.assignments, "Change a setting; may be repeated. `tutti info --all` lists them")
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
}

void add_tuning(CLI::App& app, SharedOptions& options) {
  add_file(app, "--tuning", options.tuning,
           "Use this file from `tutti tune`, or none (default: the saved one, if any)");
}

void add_shared(CLI::App& app, SharedOptions& options) {
  add_choices(app, options);
  app.add_flag("--p2p", options.p2p, "Serve messages within a node, as is the default");
  app.add_option("--compress", options.compress, "Compress large messages between nodes where that pays")
      ->type_name("lossless|zfp:TOLERANCE")
      ->check([](const std::string& mode) { return mode.empty() ? "the mode is empty" : ""; });
  app.add_flag("--check", options.check, "Stop with a report on a deadlock or a mismatch, and explain long waits");
  add_file(app, "--findings", options.findings, "With --check, name causes from this output of `tutti check --sarif`");
  add_file(app, "--profile", options.profile, "Write where the time in MPI goes, as JSON, and print a summary");
  add_file(app, "--trace", options.trace, "Write each rank's longest calls as a trace that Perfetto opens");
  add_tuning(app, options);
}

void add_mpi(CLI::App& app, std::string& mpi) {
  app.add_option("--mpi", mpi, "The MPI (default: the one that is loaded)")->type_name("openmpi|mpich");
}

void add_launcher(CLI::App& app, Launching& launching) {
  app.add_option("--launcher", launching.launcher, "Such as 'srun --mpi=pmix' (default: the MPI's mpiexec)")
      ->type_name("'COMMAND'")
      ->check([](const std::string& text) { return text.empty() ? "the command is empty" : ""; });
  app.add_option("--mpi-flags", launching.flags, "Flags for the launcher, as one argument")->type_name("'FLAGS'");
}

void add_launch(CLI::App& app, int& ranks, Launching& launching, const std::string& ranks_help) {
  add_number(app, "-n", ranks, 1, most_ranks, "a number of ranks, 1 or more", ranks_help)->type_name("N");
  add_launcher(app, launching);
}

void add_demo(CLI::App& app, DemoOptions& options) {
  CLI::App& command = *app.add_subcommand("demo", "Time a small MPI program without and with Tutti");
  add_mpi(command, options.mpi);
  add_launcher(command, options.launching);
  command.callback([&] { demo(options); });
}

void add_aggregate(CLI::App& app, AggregateOptions& options) {
  CLI::App& command =
      *app.add_subcommand("aggregate", "Serve the reductions of jobs that run with --set aggregate=HOST:PORT");
  command.add_option("--listen", options.listen, "The one address to listen on (required); port 0 takes a free one")
      ->type_name("ADDRESS:PORT");
  add_file(command, "--secret", options.secret, "What a job must hold to be served (required)");
  add_number(command, "--contexts", options.contexts, 1, 1024, "a number from 1 to 1024",
             "Communicators to serve at a time (default: 16)")
      ->type_name("N");
  command.add_option("--buffer", options.buffer, "Bytes that each node of one may have under way (default: 256K)")
      ->type_name("SIZE");
  command.callback([&] { aggregate(options); });
}

void add_run(CLI::App& app, RunOptions& options) {
  CLI::App& command = *app.add_subcommand("run", "Start an MPI program with Tutti, through its MPI's launcher");
  command.formatter(std::make_shared<UsageFormatter>("[--] PROGRAM [ARGS...] [: -n N PROGRAM [ARGS...]]..."));
  add_launch(command, options.ranks, options.launching, "Number of ranks (required; also -np)");
  add_shared(command, options.shared);
  command.callback([&] { run(options); });
}

void add_exec(CLI::App& app, ExecOptions& options) {
  CLI::App& command = *app.add_subcommand("exec", "Run one rank with Tutti, as in `srun tutti exec PROGRAM`");
  command.formatter(std::make_shared<UsageFormatter>("[--] PROGRAM [ARGS...]"));
  add_shared(command, options.shared);
  // These are private to `run`, `bench` and the module files, hence hidden.
  command.add_flag("--encoded", options.encoded)->group("");
  command.add_flag("--bare", options.bare)->group("");
  command.add_flag("--only-preload", options.only_preloads)->group("");
  command.callback([&] { exec(options); });
}

void add_bench(CLI::App& app, BenchOptions& options) {
  CLI::App& command = *app.add_subcommand(
      "bench", "Time collectives and messages, or a whole program, with Tutti and with the MPI alone");
  command.formatter(std::make_shared<UsageFormatter>("[-- PROGRAM [ARGS...]]"));
  add_launch(command, options.ranks, options.launching, "Number of ranks (default: one per core, at least 2)");
  add_mpi(command, options.mpi);
  add_list(command, "--ops", options.ops,
           "Collectives, pingpong, exchange or messages, as in bcast,messages (default: all)");
  add_list(command, "--sizes", options.sizes, "Bytes per block (default: " + join(options.sizes, ",") + ")");
  add_number(command, "--seconds", options.seconds, 0.001, 3600.0, "a number from 0.001 to 3600",
             "Time to spend on each collective and size (default: 0.1)")
      ->type_name("S");
  add_number(command, "--skew", options.skew_us, 0.0, 1e6, "microseconds from 0 to 1000000",
             "Delay each rank before each call by a random time up to this (default: 0)")
      ->type_name("MICROSECONDS");
  command.add_flag("--gpu", options.is_on_gpu, "Keep the buffers on the GPUs; for the MPI alone they are staged");
  add_number(command, "--rounds", options.rounds, 3, 1000, "a number from 3 to 1000",
             "Runs of the program in each mode (default: 5)")
      ->type_name("N");
  add_file(command, "--json", options.json_path, "Write the results as JSON");
  add_file(command, "--plot", options.plot_path, "Draw the results", "FILE.svg");
  add_shared(command, options.shared);
  command.callback([&] {
    if (options.command.empty() && command.count("--rounds") > 0)
      throw_usage("--rounds is for a program; add `-- PROGRAM`");
    for (const std::string flag : {"--mpi", "--ops", "--sizes", "--seconds", "--skew", "--gpu"}) {
      if (!options.command.empty() && command.count(flag) > 0)
        throw_usage(flag + " is for collectives; drop it, or the program");
    }
    bench(options);
  });
}

void add_tune(CLI::App& app, TuneOptions& options) {
  CLI::App& command = *app.add_subcommand("tune", "Measure this system, and write a tuning file");
  add_launch(command, options.ranks, options.launching, "Number of ranks (default: the profile's, or one per core)");
  add_mpi(command, options.mpi);
  add_list(command, "--ops", options.ops, "Collectives, such as allreduce,bcast (default: all)");
  add_file(command, "--profile", options.profile, "Tune only the calls that this profile shows");
  add_number(command, "--seconds", options.seconds, 1.0, 86400.0, "a number from 1 to 86400",
             "Start no measurement of a call that would end later than this (default: 50)")
      ->type_name("S");
  add_file(command, "--output", options.output,
           "The file to make or update (default: the one that runs find by themselves)");
  command.add_flag("--site", options.is_for_site, "Save it for all users' jobs on nodes like this one")
      ->excludes("--output");
  add_choices(command, options.shared);
  command.callback([&] { tune(options); });
}

void add_report(CLI::App& app, ReportOptions& options) {
  CLI::App& command = *app.add_subcommand("report", "Turn a profile, or two to compare, into a page with advice");
  command.add_option("PROFILE", options.profiles, "From `tutti run --profile`")->type_name("");
  add_file(command, "--output", options.output, "The page (default: the last profile's name, with .html)");
  add_file(command, "--placement", options.placement,
           "Also write a host for each rank, such that more traffic stays on the nodes");
  command.callback([&] { report(options); });
}

void add_status(CLI::App& app, int& process) {
  CLI::App& command =
      *app.add_subcommand("status", "Show where the ranks of your jobs on this node are, and for whom they wait");
  add_number(command, "--job", process, 1, INT_MAX, "the process number of one of its ranks",
             "Show only the job that has this process as a rank");
  command.callback([&] { status(process); });
}

void add_info(CLI::App& app, InfoOptions& options) {
  CLI::App& command =
      *app.add_subcommand("info", "Show the MPIs, the machine and the settings in force, or explain one call");
  command.add_option("COLLECTIVE", options.collective, "Say which algorithm this collective would get, and why")
      ->type_name("");
  command.add_option("SIZE", options.size, "Its bytes per block, such as 64K")->type_name("");
  constexpr int most_explained = 1 << 20;
  add_number(command, "-n", options.ranks, 1, most_explained, "a number of ranks, from 1 to 1048576",
             "Its ranks (default: one per core)")
      ->type_name("N");
  add_number(command, "--nodes", options.nodes, 1, 1 << 16, "a number from 1 to 65536",
             "The nodes that they are on (default: 1)")
      ->type_name("N");
  add_mpi(command, options.mpi);
  add_choices(command, options.shared);
  add_tuning(command, options.shared);
  const CLI::Option* links = command.add_option("--links", "Print the rates and latencies that this links file gives")
                                 ->type_name("FILE")
                                 ->expected(1)
                                 ->excludes("COLLECTIVE");
  const CLI::Option* all =
      command.add_flag("--all", options.shows_all, "Also list all mechanisms, algorithms, schedules and settings")
          ->excludes("COLLECTIVE")
          ->excludes("--links");
  command.callback([&, links, all] {
    if (*links) return show_links(links->as<std::string>());
    if (command.count("COLLECTIVE") > 0) return explain_call(options);
    if (command.count_all() > 1 + all->count())
      throw_usage("the options of `tutti info` describe a call; write `tutti info allreduce 64K -n 4`");
    info(options.shows_all);
  });
}

void add_check(CLI::App& app, CheckOptions& options) {
  CLI::App& command = *app.add_subcommand("check", "Find collectives in C and C++ source that ranks may disagree on");
  command.formatter(std::make_shared<UsageFormatter>("[SOURCE...] [-- COMPILER_FLAGS...]"));
  command.add_option("SOURCE", options.sources, "The program's files, or its compile_commands.json")->type_name("");
  add_file(command, "-p", options.database, "Take flags from this compile_commands.json, or the one in this folder",
           "PATH");
  add_file(command, "--sarif", options.sarif_path, "Also write the findings as SARIF");
  command.add_flag("--all", options.shows_all, "Show the doubtful findings too");
  command.callback([&] { check(options); });
}

void add_nodes(CLI::App& app, int& nodes, const std::string& help) {
  add_number(app, "--nodes", nodes, 2, Graph::most_nodes, "a number from 2 to 16384", help)->type_name("N");
}

void add_link(CLI::App& app, LinkOptions& options) {
  app.add_option("--rate", options.rate, "Of each link, in each direction (default: 100gbit)")->type_name("RATE");
  app.add_option("--latency", options.latency, "Of each link (default: 300ns)")->type_name("TIME");
}

void add_simulate(CLI::App& app, SimulateOptions& options) {
  CLI::App& command = *app.add_subcommand("simulate", "Predict collectives on a cluster that is not at hand");
  add_list(command, "--networks", options.networks,
           "Such as fattree,dragonfly,torus:8x8x4,ring,hypercube,switch, an edge list or a SimGrid platform (default: "
           "fattree)");
  add_nodes(command, options.nodes, "Nodes of the job (default: all of a network that has a size)");
  add_number(command, "--ranks-per-node", options.ranks_per_node, 1, 2048, "a number from 1 to 2048",
             "Ranks on each (default: 1)")
      ->type_name("N");
  add_link(command, options);
  command.add_option("--overhead", options.overhead, "A message's time on the CPU at each end (default: 200ns)")
      ->type_name("TIME");
  add_list(
      command, "--workloads", options.workloads,
      "Collectives, pingpong, bandwidth, fft, halo or graph (default: barrier,bcast,allreduce,allgather,alltoall)");
  add_list(command, "--sizes", options.sizes, "Bytes per block (default: 8,4K,1M, and more with --output)");
  add_file(command, "--profile", options.profile, "Take the collectives of this profile as a workload");
  add_list(command, "--algorithms", options.algorithms, "Schedules to show beside the default, or all");
  add_number(command, "--messages", options.messages, 100, 100'000'000, "a number from 100 to 100000000",
             "Extrapolate a call that has more than about so many (default: 300000)")
      ->type_name("N");
  add_file(command, "--json", options.json_path, "Write the results as JSON");
  add_file(command, "--plot", options.plot_path, "Draw the results", "FILE.svg");
  add_file(command, "--output", options.output, "Make or update a tuning file with the fastest algorithms");
  command.callback([&] { simulate(options); });
}

void add_exports(CLI::App& app, ExportOptions& options) {
  add_file(app, "--dot", options.dot_path, "Write the network for Graphviz");
  add_file(app, "--plot", options.plot_path, "Draw it", "FILE.svg");
  add_file(app, "--platform", options.platform_path, "Write it as a SimGrid platform", "FILE.xml");
  add_link(app, options);
}

void add_topology(CLI::App& app, DesignOptions& design, ShowOptions& show) {
  CLI::App& command = *app.add_subcommand("topology", "Design a network of short paths, or examine one");
  CLI::App& designer = *command.add_subcommand("design", "Search for a regular graph of minimal mean path length");
  add_nodes(designer, design.nodes, "Its nodes (required)");
  add_number(designer, "--degree", design.degree, 1, 255, "a number from 1 to 255", "The links of each (required)")
      ->type_name("K");
  add_number(designer, "--seconds", design.seconds, 0.01, 1e6, "a number from 0.01 to 1000000",
             "Time to search, unless a graph meets the lower bound; Ctrl-C ends it too (default: 50)")
      ->type_name("S");
  add_number(designer, "--seed", design.seed, 0U, UINT32_MAX, "a number from 0 to 4294967295",
             "Of the search (default: 1)")
      ->type_name("X");
  add_file(designer, "--output", design.output, "The edge list to write (required)");
  add_exports(designer, design.exports);
  designer.footer("")->callback([&] { design_topology(design); });

  CLI::App& viewer = *command.add_subcommand("show", "Give a network's diameter, mean path length and bisection width");
  viewer
      .add_option("NETWORK", show.network,
                  "An edge list, or such as ring:16, torus:4x4x4, hypercube:64, fattree:16x32, dragonfly:4x8x33, "
                  "wagner, bidiakis or chvatal")
      ->type_name("");
  add_nodes(viewer, show.nodes, "The size of a network that is named without one");
  add_exports(viewer, show.exports);
  viewer.footer("")->callback([&] { show_topology(show); });
  command.require_subcommand(1);
}

/// Removes `--` and what follows from `arguments`, and returns the latter.
Words take_compiler_flags(Words& arguments) {
  const auto dashes = std::find(arguments.begin(), arguments.end(), "--");
  Words flags(dashes == arguments.end() ? dashes : dashes + 1, arguments.end());
  arguments.erase(dashes, arguments.end());
  return flags;
}

/// Removes the program and its arguments from `arguments` and returns them. CLI11 would read meaning into some of
/// them, such as `[a,b]` and the names of subcommands.
Words take_program(const CLI::App& subcommand, Words& arguments) {
  auto word = arguments.begin() + 1;
  while (word != arguments.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* option = subcommand.get_option_no_throw(*word);
    ++word;
    if (option != nullptr && option->get_items_expected_max() > 0 && word != arguments.end()) ++word;
  }
  Words program(word != arguments.end() && *word == "--" ? word + 1 : word, arguments.end());
  arguments.erase(word, arguments.end());
  return program;
}

/// Accepts mpirun's -np, which CLI11 would read as `-n p`, and names an unknown flag before its value is mistaken for
/// the program. Stops at the first word that is neither a flag nor its value.
void vet_flags(const CLI::App& subcommand, Words& arguments) {
  for (std::size_t i = 1; i < arguments.size() && arguments[i].starts_with('-') && arguments[i] != "--"; ++i) {
    if (arguments[i] == "-np") arguments[i] = "-n";
    const std::string& word = arguments[i];
    const std::string flag = word.starts_with("--") ? word.substr(0, word.find('=')) : word.substr(0, 2);
    const CLI::Option* option = subcommand.get_option_no_throw(flag);
    if (option == nullptr || (option->get_items_expected_max() == 0 && flag != word)) {
      const bool launches = subcommand.get_option_no_throw("--mpi-flags") != nullptr;
      throw_usage("`tutti " + subcommand.get_name() + "` has no option '" + word + "'; see `tutti " +
                  subcommand.get_name() + " --help`" + (launches ? ", and give the launcher's in --mpi-flags" : ""));
    }
    if (flag == word && option->get_items_expected_max() > 0) ++i;
  }
}

const CLI::App& find_subcommand(const CLI::App& app, const std::string& name) {
  Words names;
  for (const CLI::App* subcommand : app.get_subcommands({})) {
    if (subcommand->get_name() == name) return *subcommand;
    names.push_back(subcommand->get_name());
  }
  throw_usage("there is no command '" + name + "'; use one of " + join(names, ", "));
}

}  // namespace

void dispatch(Words arguments) {
  // Private to the library: explain -- FINDINGS PLACE...
  if (arguments.size() >= 3 && arguments[0] == "explain" && arguments[1] == "--")
    return explain(arguments[2], {arguments.begin() + 3, arguments.end()});

  CLI::App app("Tutti makes an MPI program communicate faster, without recompiling it.", "tutti");
  app.set_version_flag("--version", "tutti " TUTTI_VERSION, "Print the version and exit");
  app.require_subcommand(1);
  app.footer("Example: tutti run -n 4 ./app");
  RunOptions run_options;
  ExecOptions exec_options;
  BenchOptions bench_options;
  CheckOptions check_options;
  TuneOptions tune_options;
  ReportOptions report_options;
  int status_process = 0;
  InfoOptions info_options;
  AggregateOptions aggregate_options;
  SimulateOptions simulate_options;
  DesignOptions design_options;
  ShowOptions show_options;
  DemoOptions demo_options;
  add_run(app, run_options);
  add_exec(app, exec_options);
  add_info(app, info_options);
  add_bench(app, bench_options);
  add_tune(app, tune_options);
  add_report(app, report_options);
  add_check(app, check_options);
  add_status(app, status_process);
  add_simulate(app, simulate_options);
  add_topology(app, design_options, show_options);
  add_aggregate(app, aggregate_options);
  add_demo(app, demo_options);
  for (CLI::App* subcommand : app.get_subcommands({})) subcommand->footer("");

  std::string help_command = "tutti --help";
  if (arguments.empty()) arguments = {"--help"};
  if (const std::string name = arguments[0]; !name.starts_with('-')) {
    const CLI::App& subcommand = find_subcommand(app, name);
    help_command = "tutti " + name + " --help";
    vet_flags(subcommand, arguments);
    if (name == "topology" && arguments.size() > 1 && !arguments[1].starts_with('-')) {
      find_subcommand(subcommand, arguments[1]);
      help_command = "tutti topology " + arguments[1] + " --help";
    }
    if (name == "check") check_options.flags = take_compiler_flags(arguments);
    if (name == "run") {
      const std::size_t words = arguments.size();
      run_options.command = take_program(subcommand, arguments);
      // It has dropped the `--`, if there was one.
      run_options.is_one_program = arguments.size() + run_options.command.size() < words;
    }
    if (name == "bench") bench_options.command = take_program(subcommand, arguments);
    if (name == "exec") exec_options.command = take_program(subcommand, arguments);
  } else if (app.get_option_no_throw(name) == nullptr) {
    throw_usage("expected a command, not '" + name + "'; see `tutti --help`");
  }

  try {
    std::reverse(arguments.begin(), arguments.end());  // CLI11 takes them from the back
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw_usage(std::string(error.what()) + "; see `" + help_command + "`");
  }
}

}  // namespace tutti::tools
