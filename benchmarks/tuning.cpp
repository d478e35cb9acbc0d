// How good the model and the tuner are. It runs under Tutti:
//
//     tutti run --tuning none -n 2 tuning_MPI fit FILE      fits the model, and saves it
//     tutti run --tuning none -n 2 tuning_MPI model FILE    compares it with calls whose sizes it was not fitted to
//     tutti run --tuning none -n 2 tuning_MPI search        compares a tune with trying everything
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>

#include "base/median.hpp"
#include "coll/select/forecast.hpp"
#include "coll/select/tuned.hpp"
#include "model/tuning_file.hpp"
#include "tune/fit.hpp"
#include "tune/mpi_lab.hpp"
#include "tune/protocol.hpp"
#include "tune/search.hpp"

namespace tutti::tools {
namespace {

using C = Collective;

double median_percent(const std::vector<double>& errors) { return 100 * median(errors); }

/// Every algorithm with its default knobs, at sizes that are no powers of two.
std::vector<Experiment> unseen_calls(const MpiLab& lab, Collective collective) {
  std::vector<Experiment> experiments;
  const bool is_spread = lab.placement().nodes > 1;
  const std::size_t most_bytes =
      is_spread ? 1500000 / (collective < C::gather ? 1 : lab.placement().ranks / 2) : 6000000;
  for (std::size_t bytes = 44; bytes <= most_bytes; bytes *= is_spread ? 7 : 5) {
    for (const Method& method : candidates(lab.placement(), lab.settings(), {collective, bytes})) {
      if (method.knobs == Knobs{} && !method.is_host() && method.algorithm != "leaders" &&
          !(is_spread && method.is_default()))
        experiments.push_back({{}, {collective, bytes}, method});
    }
  }
  return experiments;
}

void judge_model(MpiLab& lab, const Model& model) {
  const std::array models = {model, model.without_contention(), model.straightened(),
                             model.straightened().without_contention()};
  std::map<std::string, std::array<std::vector<double>, models.size()>> errors;
  for (const Collective collective :
       {C::bcast, C::reduce, C::allreduce, C::gather, C::scatter, C::allgather, C::alltoall, C::reduce_scatter_block}) {
    const std::vector<Experiment> experiments = unseen_calls(lab, collective);
    const std::vector<Sample> samples = lab.probe(experiments);
    for (std::size_t i = 0; i < samples.size() && lab.speaks(); ++i) {
      const auto& [party, call, method] = experiments[i];
      std::printf("%-34s%-12s%11.2f us:", describe(call).c_str(), method.algorithm.c_str(), samples[i].slowest * 1e6);
      for (std::size_t kind = 0; kind < models.size(); ++kind) {
        const double ratio =
            *forecast(models[kind], lab.placement(), lab.settings(), call, method) / samples[i].slowest;
        std::printf("%7.2f", ratio);
        for (const std::string_view group : {name_of(collective), std::string_view("(all)"),
                                             std::string_view(call.block_bytes < 8 * kib ? "(short)" : "(long)")})
          errors[std::string(group)][kind].push_back(std::abs(ratio - 1));
      }
      std::printf("\n");
    }
  }
  if (lab.speaks()) std::printf("median error, %%      calls   PLogP  no contention   LogGP  no contention\n");
  for (const auto& [group, by_kind] : errors) {
    std::printf("%-21s%5zu%8.1f%15.1f%8.1f%15.1f\n", group.c_str(), by_kind[0].size(), median_percent(by_kind[0]),
                median_percent(by_kind[1]), median_percent(by_kind[2]), median_percent(by_kind[3]));
  }
}

/// The winner of a race among dozens is partly lucky, so it is timed again beside the tuned method and the default.
void judge_search(MpiLab& lab) {
  std::vector<CallShape> wanted(collective_count);
  std::ranges::transform(all_collectives, wanted.begin(), [](Collective collective) { return CallShape{collective}; });
  const Findings findings = search(lab, fit_model(lab), wanted, default_tune_seconds);
  const std::size_t pruned = std::exchange(lab.measurements, 0);
  const double pruned_seconds = lab.seconds();

  std::size_t exhaustive = 0;
  double cells = 0;
  std::array<double, 2> behind{};
  lab.is_patient = true;
  for (const TunedRule& rule : findings.rules) {
    for (const std::size_t bytes : tuning_sizes(lab.placement(), rule.collective)) {
      if (!rule.covers(rule.collective, has_equal_blocks(rule.collective) ? bytes : 0)) continue;
      const CallShape call{rule.collective, bytes};
      const std::vector<Method> methods = candidates(lab.placement(), lab.settings(), call);
      const std::vector<double> all = lab.race(call, methods);
      exhaustive += methods.size();
      const std::array finalists = {methods[std::ranges::min_element(all) - all.begin()], rule.method, Method{}};
      const std::vector<double> again = lab.race(call, finalists);
      for (const int i : {0, 1}) behind[i] += finalists[i + 1] == finalists[0] ? 0 : std::log(again[i + 1] / again[0]);
      ++cells;
      if (!lab.speaks()) continue;
      std::printf("%-32s best %-24s tuned %-24s %5.2f  default %5.2f\n", describe(call).c_str(),
                  print_method(finalists[0], false).c_str(), print_method(rule.method, false).c_str(),
                  again[1] / again[0], again[2] / again[0]);
    }
  }
  if (!lab.speaks()) return;
  std::printf(
      "%zu measurements in %.1f s against %zu (%.1f%%); over %.0f calls, tuned %.3f and default %.3f of the best\n",
      pruned, pruned_seconds, exhaustive, 100.0 * static_cast<double>(pruned) / static_cast<double>(exhaustive), cells,
      std::exp(behind[0] / cells), std::exp(behind[1] / cells));
}

}  // namespace
}  // namespace tutti::tools

int main(int argc, char** argv) try {
  using namespace tutti;
  const std::string mode = argc > 1 ? argv[1] : "";
  if (argc == 2 ? mode != "search" : argc != 3 || (mode != "fit" && mode != "model")) {
    std::fputs("usage: tuning fit FILE | model FILE | search\n", stderr);
    return 2;
  }
  MPI_Init(nullptr, nullptr);
  tools::MpiLab lab(tools::batch_seconds_within(tools::default_tune_seconds));
  if (mode == "search") tools::judge_search(lab);
  if (mode == "model") tools::judge_model(lab, read_tuning(argv[2]).model);
  if (mode == "fit") {
    const Tuning tuning{.model = tools::fit_model(lab)};
    if (lab.speaks()) std::ofstream(argv[2]) << print_tuning(tuning);
  }
  MPI_Finalize();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
