// `tutti info COLLECTIVE SIZE`: which algorithm a call would get, and why.
#include <fmt/core.h>

#include <algorithm>

#include "base/cpus.hpp"
#include "base/text.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/select/engine.hpp"
#include "coll/select/forecast.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "coll/select/hier_plan.hpp"
#include "coll/select/tuned.hpp"
#include "commands.hpp"
#include "drivers.hpp"
#include "failure.hpp"
#include "launch/launcher.hpp"
#include "model/tuning_file.hpp"
#include "topology/machine.hpp"

namespace tutti::tools {
namespace {

/// The model replays every node's schedule.
constexpr int most_forecast_nodes = 256;

void print_step(std::string_view method, std::string_view what, std::string_view why, std::string_view condition = "") {
  fmt::print("  {:<23} {}\n  {:<24}because {}\n", method, what, "", why);
  if (!condition.empty()) fmt::print("  {:<24}only {}; otherwise:\n", "", condition);
}

/// With each node like this machine, and its ranks bound to the CPUs in order.
Placement placement_for(int ranks, int nodes, const Settings& settings) {
  const int local_ranks = static_cast<int>(divide_up(ranks, nodes));
  if (local_ranks > max_team_size)
    throw_usage(fmt::format("Tutti leaves over {} ranks on a node to the MPI; give --nodes", max_team_size));
  const CpuSet allowed = allowed_cpus();
  const bool oversubscribed = local_ranks > usable_cpus();
  std::vector<CpuSet> cpus;
  for (std::size_t cpu = 0; std::ssize(cpus) < local_ranks; ++cpu) {
    if (oversubscribed || allowed[cpu]) cpus.push_back(oversubscribed ? allowed : CpuSet().set(cpu));
  }
  std::vector<Place> places(local_ranks);
  try {
    places = place_ranks(read_machine(), cpus);
  } catch (const Error&) {
    // A job goes on without the topology too.
  }
  return {situation_of(places, {oversubscribed, settings.shared_heap, settings.cma}, settings), ranks, nodes};
}

std::string origin_of(const TunedRule& rule) {
  const std::string remark = rule.remark.empty() ? "" : ": " + rule.remark;
  return rule.line > 0 ? fmt::format("line {} of the tuning file says so{}", rule.line, remark)
                       : "this call was not measured, and the model prefers it" + remark;
}

std::string host_condition(Collective collective) {
  return is_reduction(collective) ? "for MPI_SUM on elements of 4 bytes or more" : "";
}

std::string default_reason(const Rule& rule, const Situation& situation) {
  std::string text =
      fmt::format("it is the default in {} {} team", situation.oversubscribed ? "an oversubscribed," : "a",
                  situation.is_wide() ? "wide" : "small");
  if (rule.min_bytes > 0) text += " from " + format_bytes(rule.min_bytes);
  if (rule.max_bytes < SIZE_MAX) text += " up to " + format_bytes(rule.max_bytes);
  return text;
}

std::string condition_of(const Rule& rule, const Traits& traits) {
  if (traits.needs == Needs::heap)
    return std::string("if all ranks' buffers are without gaps and in the shared heap") +
           (rule.on_trial ? ", and below 4 MiB it wins a race" : "");
  if (rule.on_trial) return "if it wins a race among the program's first calls, and buffers have no gaps";
  if (traits.needs == Needs::cma) return "if the kernel allows it, and buffers have no gaps";
  return traits.regroups ? "if the operator and the type allow regrouping" : "";
}

void explain_on_node(const CallShape& call, const Placement& placement, const Choices& choices) {
  const auto [collective, block_bytes] = call;
  const std::vector<TunedRule> tuned = tuned_rules(choices.tuning, choices.settings, placement.situation);
  const std::size_t common_bytes = has_equal_blocks(collective) ? block_bytes : 0;
  const auto confirmation = std::ranges::find_if(tuned, [&](const TunedRule& rule) {
    return rule.covers(call.collective, common_bytes) && rule.method.is_default();
  });
  std::vector<std::string> passed_over;
  for (const Rule& rule : rules_for(collective, choices.settings, placement.situation, tuned)) {
    if (rule.algorithm == "host") {
      if (!rule.origin->covers(collective, common_bytes)) continue;
      print_step("host", "the MPI's own", origin_of(*rule.origin), host_condition(collective));
      if (!is_reduction(collective)) break;
      continue;
    }
    const Algorithm& algorithm = *find_algorithm(collective, rule.algorithm).algorithm;
    const std::size_t most_bytes = std::min(rule.max_bytes, algorithm.max_bytes(placement.ranks));
    if (block_bytes < rule.min_bytes || common_bytes > most_bytes) {
      if (rule.origin == nullptr && rule.max_bytes == SIZE_MAX)
        passed_over.push_back(fmt::format(
            "{} ({})", rule.algorithm,
            common_bytes > most_bytes ? "up to " + format_bytes(most_bytes) : "from " + format_bytes(rule.min_bytes)));
      continue;
    }
    std::string why = default_reason(rule, placement.situation);
    if (confirmation != tuned.end()) why += fmt::format(", which line {} of the tuning file keeps", confirmation->line);
    if (rule.algorithm == choices.settings.algorithm_for(collective))
      why = fmt::format("{}={} is set", name_of(collective), rule.algorithm);
    if (rule.origin != nullptr) why = origin_of(*rule.origin);
    print_step(print_method({std::string(rule.algorithm), rule.knobs}, false), algorithm.summary, why,
               condition_of(rule, algorithm.traits));
    if (!algorithm.traits.may_decline()) break;
  }
  if (!passed_over.empty()) fmt::print("\nNot at this size: {}\n", join(passed_over, ", "));
}

void explain_between_nodes(const CallShape& call, const Placement& placement, const Choices& choices) {
  const Settings& settings = choices.settings;
  if (is_reduction(call.collective) && (settings.reproducible || settings.schedule == one_pass_algorithm.name))
    return print_step(one_pass_algorithm.name, one_pass_algorithm.summary, "the settings ask for sums in rank order");
  const TunedRule* rule = rule_for(choices.tuning.rules_for(placement.shape()), settings,
                                   {call.collective, has_equal_blocks(call.collective) ? call.block_bytes : 0});
  if (rule != nullptr && rule->method.is_host()) {
    print_step("host", "the MPI's own", origin_of(*rule), host_condition(call.collective));
    if (!is_reduction(call.collective)) return;
  }
  const std::optional<Prices> modelled = rule == nullptr ? prices_of(choices.tuning.model) : std::nullopt;
  const Preferences orders = preferences_under(settings, rule, modelled.value_or(Prices{}), placement.network_shape);
  const HierPlan plan = plan_across_nodes(placement, call, orders);
  const std::string_view name = plan.algorithm();
  const auto why = [&](std::string_view chosen) {
    if (chosen == settings.schedule) return "schedule=" + settings.schedule + " is set";
    if (rule != nullptr && chosen == rule->method.algorithm) return origin_of(*rule);
    return fmt::format(
        "it is the fastest when a hop takes as long as {:.0f} bytes do, {}", orders.prices.latency_bytes,
        modelled ? "as the tuning file's model has it" : "which is assumed without a tuning of this call");
  };
  if (orders.schedule == delegated_algorithm.name && may_be_delegated(call.collective))
    print_step(delegated_algorithm.name, delegated_algorithm.summary, why(delegated_algorithm.name),
               "on 8 communicators at a time " + host_condition(call.collective));
  print_step(
      print_method({std::string(name), orders.knobs}, true),
      fmt::format("{}, in {} segment{}", plan.selection ? plan.selection->algorithm->summary : direct_algorithm.summary,
                  plan.segments, plan.segments > 1 ? "s" : ""),
      why(name));
  if (settings.links != "even" || settings.links_file != "none")
    fmt::print("\nThe costs of the job's own links may change this.\n");
}

void print_forecasts(const CallShape& call, const Placement& placement, const Choices& choices) {
  constexpr std::size_t most_rows = 6;
  std::multimap<double, std::string> ranking;
  for (const Method& method : candidates(placement, choices.settings, call)) {
    if (const auto seconds = forecast(choices.tuning.model, placement, choices.settings, call, method))
      ranking.emplace(*seconds, print_method(method, placement.nodes > 1));
  }
  if (!ranking.empty()) fmt::print("\nThe model expects, for a call by itself:\n");
  for (std::size_t row = 0; const auto& [seconds, method] : ranking) {
    if (row++ < most_rows || method == "auto") fmt::print("  {:<36}{:>10}\n", method, format_seconds(seconds));
  }
}

}  // namespace

void explain_call(const InfoOptions& options) {
  CallShape call{parse_collective(options.collective)};
  const std::optional<std::size_t> bytes = parse_bytes(options.size);
  if (call.collective != Collective::barrier && (!bytes || *bytes == 0 || *bytes > 16 * kib * mib))
    throw_usage("the size of a block is " + (options.size.empty() ? "missing" : "'" + options.size + "'") +
                "; write one from 1 to 16G, as in `tutti info allreduce 64K -n 4`");
  if (call.collective != Collective::barrier) call.block_bytes = *bytes;
  const int ranks = options.ranks != 0 ? options.ranks : usual_ranks() * options.nodes;
  if (ranks < options.nodes) throw_usage("there are more nodes than ranks; raise -n");
  Choices choices = read_choices(options.shared);
  const Settings& settings = choices.settings;
  const std::vector<InstalledMpi> mpis = installed_mpis();
  const Family family = !options.mpi.empty() ? parse_family(options.mpi)
                        : mpis.empty()       ? open_mpi
                                             : mpis.front().family;
  // Without a job the version is not known, so the family's first stands for it.
  const auto own = std::ranges::find_if(choices.tuning.teams, [&](const TunedTeam& team) {
    return !team.mpi.empty() && team.mpi.starts_with("openmpi") == (family == open_mpi);
  });
  choices.tuning.narrow_to(own != choices.tuning.teams.end() ? std::string(own->mpi) : "");
  Placement placement = placement_for(ranks, options.nodes, settings);
  placement.network_shape = shape_for(settings, choices.tuning, placement.shape());

  fmt::print("{} on {} rank{} on {}\n", describe(call), ranks, ranks > 1 ? "s" : "",
             placement.nodes > 1 ? fmt::format("{} nodes like this one", placement.nodes) : "this node");
  fmt::print("Tuning file: {}\n\n", tuning_path(settings).value_or("none; `tutti tune` makes one"));
  if (const std::string warning = warning_about(choices.tuning, settings); !warning.empty())
    fmt::print(stderr, "tutti: {}\n", warning);
  if (settings.algorithm_for(call.collective) == "host" || (placement.nodes > 1 && !settings.network))
    return print_step("host", "the MPI's own", "the settings switch it off");
  if (ranks == 1) return print_step("a copy", "from the input to the result", "there is only one rank");
  placement.nodes > 1 ? explain_between_nodes(call, placement, choices) : explain_on_node(call, placement, choices);
  if (placement.nodes <= most_forecast_nodes && (has_equal_blocks(call.collective) || call.block_bytes == 0))
    print_forecasts(call, placement, choices);
}

}  // namespace tutti::tools
