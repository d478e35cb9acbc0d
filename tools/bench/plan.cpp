#include "bench/plan.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <set>

#include "base/text.hpp"
#include "drivers.hpp"
#include "failure.hpp"

namespace tutti::tools {
namespace {

std::set<std::size_t> parse_sizes(const std::vector<std::string>& texts) {
  std::set<std::size_t> sizes;
  for (const std::string& text : texts) {
    const std::optional<std::size_t> bytes = parse_bytes(text);
    if (!bytes || *bytes == 0 || *bytes % element_bytes != 0) {
      throw_usage(fmt::format("--sizes cannot have '{}'; use positive multiples of {} bytes, as in 8,4K,1M", text,
                              element_bytes));
    }
    sizes.insert(*bytes);
  }
  return sizes;
}

/// No names stand for all, and "messages" for all patterns.
std::vector<std::string_view> parse_names(const std::vector<std::string>& texts, bool is_on_gpu) {
  std::vector<std::string_view> names;
  if (texts.empty()) names.assign(collective_names.begin(), collective_names.end());
  if (texts.empty() && !is_on_gpu) names.insert(names.end(), message_patterns.begin(), message_patterns.end());
  for (const std::string& text : texts) {
    std::vector<std::string_view> meant;
    for (const std::string_view pattern : message_patterns) {
      if (to_lower(text) == pattern || to_lower(text) == "messages") meant.push_back(pattern);
    }
    if (meant.empty()) meant.push_back(name_of(parse_collective(text, ", " + join(message_patterns, ", "))));
    std::ranges::copy_if(meant, std::back_inserter(names),
                         [&](auto name) { return std::ranges::count(names, name) == 0; });
  }
  return names;
}

void check_fits(const Cell& cell, int ranks, bool may_span_nodes) {
  const std::size_t input_blocks = has_block_per_reader(cell.collective) ? ranks : 1;
  const std::size_t output_blocks = receives_from_each(cell.collective) ? ranks : 1;
  const std::size_t addressable = INT_MAX / std::max(input_blocks, output_blocks);
  // Half of the memory is left for the host's own temporary buffers.
  const std::size_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 2;
  const std::size_t affordable = may_span_nodes ? SIZE_MAX : memory / ranks / (input_blocks + output_blocks);
  const std::size_t most = std::min(addressable, affordable);
  if (cell.block_bytes <= most) return;
  throw_usage(fmt::format("{} of {} on {} ranks needs {}; use sizes up to {}", cell.name(),
                          format_bytes(cell.block_bytes), ranks,
                          most == addressable ? "a buffer of 2 GiB or more" : "over half of this machine's memory",
                          format_bytes(std::bit_floor(most))));
}

}  // namespace

BenchPlan make_plan(const BenchOptions& options) {
  BenchPlan plan{.mpi = choose_mpi(options.mpi, options.launching),
                 .ranks = options.ranks != 0 ? options.ranks : usual_ranks(),
                 .launching = options.launching,
                 .seconds = options.seconds,
                 .skew_us = options.skew_us,
                 .is_on_gpu = options.is_on_gpu,
                 .choices = read_timed_choices(options.shared)};
  if (plan.ranks > most_bench_ranks) {
    throw_usage(
        fmt::format("sums over {} ranks cannot be checked exactly; use -n {} or less", plan.ranks, most_bench_ranks));
  }
  if (plan.is_on_gpu && !plan.choices.settings.gpu) throw_usage("--gpu cannot work with gpu=off; drop one of them");
  const std::set<std::size_t> sizes = parse_sizes(options.sizes);
  for (const std::string_view name : parse_names(options.ops, plan.is_on_gpu)) {
    for (const std::size_t bytes : name == "barrier" ? std::set<std::size_t>{0} : sizes)
      plan.cells.emplace_back(name, bytes);
  }
  const bool has_more_nodes = may_span_nodes(plan.launching);
  for (const Cell& cell : plan.cells) check_fits(cell, plan.ranks, has_more_nodes);
  return plan;
}

}  // namespace tutti::tools
