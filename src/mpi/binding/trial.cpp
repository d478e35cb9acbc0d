#include "mpi/binding/trial.hpp"

#include "mpi/runtime/runtime.hpp"

namespace tutti::mpi {
namespace {

/// What has been imposed on a communicator.
struct Imposition {
  std::array<TunedRule, 1> rules;
  std::optional<Plan> plan;
};

Communicator* on_trial(const void* comm) {
  return runtime != nullptr ? runtime->communicators.find(Handles<CommHandle>(const_cast<void*>(comm))[0]) : nullptr;
}

}  // namespace
}  // namespace tutti::mpi

[[gnu::visibility("default")]] bool tutti_survey(const void* comm, tutti::Placement* placement, int* node) {
  tutti::mpi::Communicator* communicator = tutti::mpi::on_trial(comm);
  if (communicator == nullptr || (!communicator->team && !communicator->hier_team)) return false;
  if (tutti::HierarchicalTeam* hier_team = communicator->hier_team.get()) {
    *placement = {hier_team->node_team().situation(), communicator->sizes.size, hier_team->node_layout().nodes(),
                  hier_team->network_shape()};
    *node = hier_team->node_layout().node_of(communicator->sizes.rank);
  } else {
    *placement = {communicator->team->situation()};
    *node = 0;
  }
  return true;
}

[[gnu::visibility("default")]] void tutti_impose(const void* comm, tutti::Collective collective, const char* algorithm,
                                                 tutti::Knobs knobs) {
  using namespace tutti::mpi;
  static std::map<std::uint64_t, Imposition> impositions;
  Communicator& communicator = *on_trial(comm);
  auto& [rules, plan] = impositions[communicator.serial];
  rules = {{{.collective = collective, .method = {algorithm, knobs}}}};
  if (communicator.hier_team) return communicator.hier_team->follow(rules);
  communicator.team->follow(plan.emplace(runtime->settings, communicator.team->situation(), rules));
}
