// The tuner and the verdict on a program, on made-up times.

#include <gtest/gtest.h>

#include <map>

#include "bench/program.hpp"
#include "coll/select/forecast.hpp"
#include "tune/fit.hpp"
#include "tune/search.hpp"

namespace tutti::tools {
namespace {

/// A machine that behaves as `truth` says. Its host takes a microsecond and 0.05 ns per byte.
class ModelLab : public Lab {
 public:
  ModelLab(const Model& model, const Placement& placement) : truth(model), venue_(placement) {}

  const Placement& placement() const override { return venue_; }
  const Settings& settings() const override { return settings_; }
  std::vector<Tier> tiers() const override { return {venue_.nodes > 1 ? Tier::network : Tier::cache}; }
  double seconds() override { return 0.01 * static_cast<double>(measurements); }
  double race_seconds(double /*call_seconds*/) const override { return 0.01; }
  void show(double /*done*/, const std::string& /*activity*/) override {}

  double time_of(const Placement& where, const CallShape& call, const Method& method) const {
    return forecast(truth, where, settings_, call, method)
        .value_or(1e-6 + 5e-11 * static_cast<double>(call.block_bytes));
  }

  std::vector<Sample> probe(std::span<const Experiment> experiments) override {
    measurements += experiments.size();
    std::vector<Sample> samples;
    for (const auto& [party, call, method] : experiments) {
      const Placement pair = venue_.nodes > 1 ? Placement{.ranks = 2, .nodes = 2} : Placement{{.ranks = 2}};
      const double seconds = party.kind == Party::Kind::one
                                 ? truth[tiers().front()][Term::copy](static_cast<double>(call.block_bytes))
                                 : time_of(party.kind == Party::Kind::pair ? pair : venue_, call, method);
      samples.push_back({seconds, truth[Tier::network][Term::overhead](0)});
    }
    return samples;
  }

  std::vector<double> race(const CallShape& call, std::span<const Method> methods) override {
    measurements += methods.size();
    std::vector<double> seconds;
    for (const Method& method : methods) seconds.push_back(time_of(venue_, call, method));
    return seconds;
  }

  std::vector<double> share_out(std::size_t count, FunctionRef<double(std::size_t)> work) override {
    std::vector<double> results(count);
    for (std::size_t i = 0; i < count; ++i) results[i] = work(i);
    return results;
  }

  Model truth;

 private:
  Placement venue_;
  Settings settings_;
};

Model linear_model(Tier tier, const std::map<Term, std::pair<double, double>>& lines) {
  Model model;
  for (const auto& [term, line] : lines) {
    model[tier][term].add(0, line.first);
    model[tier][term].add(mib, line.first + line.second * mib);
  }
  return model;
}

Model node_model() {
  return linear_model(Tier::cache, {{Term::latency, {1e-7, 0}},
                                    {Term::flag, {1e-8, 1e-10}},
                                    {Term::flag_both, {1e-8, 2e-10}},
                                    {Term::staged, {1e-7, 1e-10}},
                                    {Term::staged_both, {1e-7, 2e-10}},
                                    {Term::piece, {1e-7, 1e-10}},
                                    {Term::piece_both, {1e-7, 2e-10}},
                                    {Term::copy, {0, 3e-11}},
                                    {Term::crowd, {1e-8, 1e-11}}});
}

const TunedRule& rule_at(const Findings& findings, const CallShape& call) {
  return *std::ranges::find_if(findings.rules,
                               [&](const TunedRule& rule) { return rule.covers(call.collective, call.block_bytes); });
}

TEST(Fit, RecoversANodeFromItsTimes) {
  ModelLab lab(node_model(), {{.ranks = 4}});
  const Model model = fit_model(lab);
  for (const Collective collective : {Collective::gather, Collective::allreduce, Collective::alltoall}) {
    for (const std::size_t bytes : {100, 50'000, 3'000'000}) {
      const Placement eight{{.ranks = 8}};
      const double seconds = lab.time_of(eight, {collective, bytes}, {});
      EXPECT_NEAR(*forecast(model, eight, lab.settings(), {collective, bytes}, {}), seconds, 0.1 * seconds);
    }
  }
}

TEST(Fit, FindsCrowdingOnlyInANetworkThatHasIt) {
  for (const double per_message : {0.0, 2e-5}) {
    ModelLab lab(linear_model(Tier::network, {{Term::latency, {2e-5, 0}},
                                              {Term::overhead, {3e-6, 0}},
                                              {Term::gap, {0, 1e-9}},
                                              {Term::crowd, {per_message, per_message * 1e-4}}}),
                 {.ranks = 4, .nodes = 4});
    const Model model = fit_model(lab);
    EXPECT_EQ(model[Tier::network][Term::crowd](8) > 0, per_message > 0) << per_message;
  }
}

TEST(Fit, RecoversASwitchedNetworkWellEnoughForEightTimesTheNodes) {
  ModelLab lab(
      linear_model(Tier::network, {{Term::latency, {2e-5, 0}}, {Term::overhead, {3e-6, 0}}, {Term::gap, {0, 1e-9}}}),
      {.ranks = 4, .nodes = 4});
  const Model model = fit_model(lab);
  for (const Collective collective : {Collective::bcast, Collective::allreduce, Collective::alltoall}) {
    for (const std::size_t bytes : {100, 300'000}) {
      const Placement many{.ranks = 32, .nodes = 32};
      const double seconds = lab.time_of(many, {collective, bytes}, {});
      EXPECT_NEAR(*forecast(model, many, lab.settings(), {collective, bytes}, {}), seconds, 0.15 * seconds)
          << describe({collective, bytes});
    }
  }
}

TEST(Search, FindsTheBestAtEverySizeWithAFewOfTheMeasurements) {
  ModelLab lab(node_model(), {{.ranks = 6}});
  const std::vector<CallShape> wanted = {{Collective::allreduce}, {Collective::bcast}, {Collective::reduce}};
  const Findings findings = search(lab, lab.truth, wanted, 100);
  std::size_t all = 0;
  for (const CallShape& line : wanted) {
    for (const std::size_t bytes : tuning_sizes(lab.placement(), line.collective)) {
      const CallShape call{line.collective, bytes};
      const double tuned = lab.time_of(lab.placement(), call, rule_at(findings, call).method);
      for (const Method& method : candidates(lab.placement(), lab.settings(), call)) {
        EXPECT_LT(tuned, 1.11 * lab.time_of(lab.placement(), call, method))
            << describe(call) << ' ' << method.algorithm;
        ++all;
      }
    }
  }
  EXPECT_LT(5 * lab.measurements, all);
  EXPECT_EQ(rule_at(findings, {Collective::allreduce, 8}).method.algorithm, "auto");
  EXPECT_EQ(rule_at(findings, {Collective::allreduce, mib}).method.algorithm, "host");
}

/// The host takes a fixed multiple of the time of all other methods.
class RivalLab final : public ModelLab {
 public:
  RivalLab(const Placement& placement, double host_seconds)
      : ModelLab(node_model(), placement), host_seconds_(host_seconds) {}

  std::vector<double> race(const CallShape& /*call*/, std::span<const Method> methods) override {
    std::vector<double> seconds;
    for (const Method& method : methods) seconds.push_back(method.is_host() ? host_seconds_ : 1);
    return seconds;
  }

 private:
  double host_seconds_;
};

TEST(Search, BetweenNodesTheHostKeepsWhatItAlmostWins) {
  const auto winner = [](const Placement& placement, double host_seconds) {
    RivalLab lab(placement, host_seconds);
    const CallShape call{Collective::allreduce, 512};
    return rule_at(search(lab, lab.truth, {&call, 1}, 100), call).method.is_host();
  };
  EXPECT_TRUE(winner({.ranks = 4, .nodes = 4}, 1.05));
  EXPECT_FALSE(winner({.ranks = 4, .nodes = 4}, 1.2));
  EXPECT_FALSE(winner({{.ranks = 4}}, 1.05));
}

TEST(Search, StopsAtItsDeadlineAndSaysWhatItHasLeft) {
  ModelLab lab(node_model(), {{.ranks = 6}});
  const std::vector<CallShape> wanted = {{Collective::allreduce}, {Collective::bcast}};
  const Findings findings = search(lab, lab.truth, wanted, 0.1);
  EXPECT_LE(lab.seconds(), 0.1);
  EXPECT_GT(findings.skipped, 0);
  EXPECT_FALSE(findings.rules.empty());
}

ProgramResults runs_of(const std::vector<double>& plain, const std::vector<double>& with_heap) {
  return {.modes = {{false, {}, {10, 11, 12}}, {true, {}, plain}, {true, {"--shared-heap"}, with_heap}}};
}

TEST(Verdict, AdvisesAFlagOnlyIfItClearlyHelps) {
  EXPECT_TRUE(runs_of({8, 8.8, 9.7}, {7, 9, 9.5}).best()->flags.empty());
  EXPECT_EQ(runs_of({8, 8.8, 9.7}, {7, 7.7, 8.5}).best()->name(), "tutti --shared-heap");
}

TEST(Verdict, ClaimsOnlyWhatTheIntervalShows) {
  EXPECT_EQ(runs_of({8, 8.8, 9.7}, {20, 20, 20}).verdict(), "faster");
  EXPECT_EQ(runs_of({8, 11.5, 10}, {20, 20, 20}).verdict(), "unclear");
  EXPECT_EQ(runs_of({12, 13.1, 14.5}, {20, 20, 20}).verdict(), "slower");
}

}  // namespace
}  // namespace tutti::tools
