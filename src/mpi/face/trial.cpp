#include "mpi/trial.hpp"

#include "mpi/face/runtime.hpp"

namespace tutti::mpi {
namespace {

/// What has been imposed on a communicator.
struct Imposition {
  std::array<TunedRule, 1> rules;
  std::optional<Plan> plan;
};

Communicator* on_trial(const void* comm) {
  return runtime != nullptr ? runtime->communicators.find(*static_cast<const MPI_Comm*>(comm)) : nullptr;
}

}  // namespace
}  // namespace tutti::mpi

[[gnu::visibility("default")]] bool tutti_survey(const void* comm, tutti::Venue* venue, int* node) {
  tutti::mpi::Communicator* communicator = tutti::mpi::on_trial(comm);
  if (communicator == nullptr || (!communicator->team && !communicator->league)) return false;
  if (tutti::League* league = communicator->league.get()) {
    *venue = {league->stage().situation(), communicator->size, league->lineup().nodes(), league->network_shape()};
    *node = league->lineup().node_of(communicator->rank);
  } else {
    *venue = {communicator->team->situation()};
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
  if (communicator.league) return communicator.league->follow(rules);
  communicator.team->follow(plan.emplace(runtime->settings, communicator.team->situation(), rules));
}
