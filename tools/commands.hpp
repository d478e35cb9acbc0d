// The subcommands and what each takes from the command line. All report failure by throwing Error.
#pragma once

#include <string>
#include <vector>

#include "launch/launching.hpp"
#include "shared_options.hpp"
#include "tune/protocol.hpp"

namespace tutti::tools {

inline constexpr int most_ranks = 1 << 24;

struct ExecOptions {
  SharedOptions shared;
  bool encoded = false;        ///< the words of `command` went through `encode_word`
  bool bare = false;           ///< run it without Tutti
  bool only_preloads = false;  ///< it leaves the settings to the library, as a plain LD_PRELOAD does
  std::vector<std::string> command;
};

struct RunOptions {
  SharedOptions shared;
  int ranks = 0;
  Launching launching;
  std::vector<std::string> command;
  bool is_one_program = false;  ///< a colon in `command` is an argument
};

struct DemoOptions {
  std::string mpi;
  Launching launching;
};

struct BenchOptions {
  SharedOptions shared;
  int ranks = 0;    ///< 0 stands for one per core
  std::string mpi;  ///< empty stands for the one that the user has loaded
  Launching launching;
  std::vector<std::string> ops;  ///< empty stands for all
  std::vector<std::string> sizes = {"8", "256", "4K", "64K", "1M"};
  double seconds = 0.1;
  double skew_us = 0;
  bool is_on_gpu = false;
  std::string json_path;
  std::string plot_path;
  std::vector<std::string> command;  ///< the user's own program, in place of the collectives
  int rounds = 5;
};

struct TuneOptions {
  SharedOptions shared;
  int ranks = 0;  ///< 0 stands for the profile's, or else one per core
  std::string mpi;
  Launching launching;
  std::vector<std::string> ops;
  double seconds = default_tune_seconds;
  std::string profile;
  std::string output;  ///< empty stands for the file that runs find by themselves
  bool is_for_site = false;
};

struct AggregateOptions {
  std::string listen;
  std::string secret;
  int contexts = 16;
  std::string buffer = "256K";
};

struct ReportOptions {
  std::vector<std::string> profiles;
  std::string output;
  std::string placement;
};

struct InfoOptions {
  SharedOptions shared;
  std::string collective;
  std::string size;
  int ranks = 0;
  int nodes = 1;
  bool shows_all = false;
  std::string mpi;
};

struct CheckOptions {
  std::vector<std::string> sources;
  std::string database;            ///< compile_commands.json or its folder
  std::vector<std::string> flags;  ///< for the compiler
  std::string sarif_path;
  bool shows_all = false;
};

struct LinkOptions {
  std::string rate = "100gbit";
  std::string latency = "300ns";
};

struct SimulateOptions : LinkOptions {
  std::vector<std::string> networks = {"fattree"};
  int nodes = 0;  ///< 0 stands for the networks' own
  int ranks_per_node = 1;
  std::string overhead = "200ns";
  std::vector<std::string> workloads;  ///< this and the next two are empty unless given
  std::vector<std::string> sizes;
  std::vector<std::string> algorithms;
  std::string profile;
  int messages = 300'000;
  std::string json_path;
  std::string plot_path;
  std::string output;
};

struct ExportOptions : LinkOptions {
  std::string dot_path;
  std::string plot_path;
  std::string platform_path;
};

struct DesignOptions {
  int nodes = 0;
  int degree = 0;
  double seconds = 50;
  std::uint32_t seed = 1;
  std::string output;
  ExportOptions exports;
};

struct ShowOptions {
  std::string network;
  int nodes = 0;
  ExportOptions exports;
};

[[noreturn]] void check(const CheckOptions& options);
[[noreturn]] void exec(const ExecOptions& options);
[[noreturn]] void run(const RunOptions& options);
void demo(const DemoOptions& options);
void info(bool shows_all);
void show_links(const std::string& path);
void explain_call(const InfoOptions& options);
void aggregate(const AggregateOptions& options);
void bench(const BenchOptions& options);
void tune(TuneOptions options);
void report(const ReportOptions& options);
/// `process` is a rank of the one job to show, or 0.
void status(int process);
void simulate(const SimulateOptions& options);
void design_topology(const DesignOptions& options);
void show_topology(const ShowOptions& options);

/// Prints what the findings say of calls at some places, each "FILE:LINE". A checked run asks for this.
void explain(const std::string& findings, const std::vector<std::string>& places);

/// Parses the arguments that follow the command's own name, and carries them out.
void dispatch(std::vector<std::string> arguments);

}  // namespace tutti::tools
