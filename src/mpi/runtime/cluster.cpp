#include "mpi/runtime/cluster.hpp"

#include <unistd.h>

#include <bit>
#include <climits>

#include "base/error.hpp"
#include "base/log.hpp"
#include "model/links_file.hpp"
#include "native/bootstrap.hpp"

namespace tutti::mpi {
namespace {

/// Every MPI has this many.
constexpr unsigned least_tags = 32768;

NetworkContext::Position position_in_job(const NodeMap& node_map) {
  const unsigned tags = std::bit_floor(highest_tag() + 1U);
  // Where tags are few, telling the collectives apart comes before having many communicators.
  const unsigned classes = std::max(tags / least_tags, 1U << Fingerprint::collective_bits);
  const std::vector<int> neighbours = node_map.job_ranks();
  return {neighbours[node_map.rank()], neighbours.front(), static_cast<int>(tags / classes / Executor::most_lanes),
          static_cast<int>(classes)};
}

Costs read_costs(const std::string& path, bool speaks) {
  using Name = std::array<char, HOST_NAME_MAX + 1>;
  Name own{};
  gethostname(own.data(), own.size() - 1);
  std::vector<std::string> names;
  for (const Name& name : NativeBootstrap(abi.comm_world).allgather(own)) names.emplace_back(name.data());
  const LinksFile file = LinksFile::read(path);
  if (const std::vector<int> lines = speaks ? file.unused_lines(names) : std::vector<int>(); !lines.empty())
    say(path + ": line " + std::to_string(lines[0]) +
        (lines.size() > 1 ? " and " + std::to_string(lines.size() - 1) + " more match" : " matches") +
        " no host or rank of this job");
  return file.costs(names);
}

}  // namespace

Cluster::Cluster(const Settings& settings, LazyEngine& engine, const Fabric& fabric)
    : slow_links(settings, engine),
      settings_(settings),
      engine_(engine),
      network_context_(settings, position_in_job(engine.node_map())) {
  network_context_.rdma_gigabits = fabric.rdma_gigabits;
  if (settings.summary && fabric.rdma_gigabits > 0 && network_context_.position.job_rank == 0) say(fabric.describe());
  world_ = private_copy(abi.comm_world);
  require(native.Comm_group(world_, &job_), "MPI_Comm_group");
}

void Cluster::close() {
  // The copy of the world is not freed: a failed collective leaves messages there, for which MPICH 5 would abort.
  native.Group_free(&job_);
}

void Cluster::start(Communicators& communicators) {
  NativeBootstrap all(abi.comm_world);
  slow_links.start_aggregation(all);
  if (settings_.compress != "off") slow_links.start_compression(all);
  if (settings_.links_file != "none" || settings_.links != "even") learn_links(*communicators.find(abi.comm_world));
  if (slow_links.compression() == nullptr) return;
  // Without a hierarchical team the link counts as too fast to gain anything.
  Communicator& world = *communicators.find(abi.comm_world);
  if (form_hier_team(world, abi.comm_world))
    slow_links.compression()->link_seconds_per_byte = world.hier_team->link_seconds_per_byte();
}

void Cluster::learn_links(Communicator& world) {
  const bool has_file = settings_.links_file != "none";
  const CommHandle comm = abi.comm_world;
  // Whatever fails here does so on all ranks.
  try {
    if (has_file) network_context_.costs = read_costs(settings_.links_file, world.sizes.rank == 0);
    if (!form_hier_team(world, comm)) throw Error("a rank has no shared memory for the world");
    if (!has_file) network_context_.costs = world.hier_team->survey();
    if (settings_.summary && world.sizes.rank == 0) say(world.hier_team->node_layout().describe());
  } catch (const Error& error) {
    if (world.sizes.rank == 0) say(std::string(error.what()) + "; taking all links for alike");
  }
}

bool Cluster::takes(Communicator& communicator, CommHandle comm, bool descends_from_world) const {
  if (communicator.refusal == Refusal::beyond_node && !communicator.hier_team && comm != abi.comm_world &&
      !descends_from_world && !is_within(comm, communicator.sizes.size, job_))
    communicator.refusal = Refusal::beyond_job;
  return communicator.refusal == Refusal::beyond_node;
}

bool Cluster::form_hier_team(Communicator& communicator, CommHandle comm) {
  if (communicator.hier_team) return true;
  const auto setting_up = communicator.set_up();
  NativeBootstrap members(comm);
  auto transport = std::make_unique<NativeTransport>(world_, comm);
  communicator.transport = transport.get();
  communicator.hier_team =
      HierarchicalTeam::form(engine_.get(), network_context_, members, slow_links.wrap(std::move(transport)));
  if (communicator.hier_team) slow_links.equip(*communicator.hier_team, comm, *communicator.transport);
  const bool is_plain = settings_.schedule == "auto" && settings_.compress == "off" && !settings_.multicast &&
                        settings_.aggregate == "off";
  communicator.starts_on_mpi = is_plain && settings_.gpus.is_mpi_aware;
  // A trial makes nonblocking collectives, which Open MPI would confuse with those of a pending MPI_Comm_idup.
  if (communicator.hier_team && settings_.race && is_plain && !communicator.has_had_idup &&
      !communicator.hier_team->has_tuned_rules()) {
    communicator.races = std::make_unique<MpiRaces>(true, communicator.starts_on_mpi);
    if (settings_.algorithm_for(Collective::reduce) == "auto")
      communicator.short_sum_bytes = communicator.hier_team->most_flat_reduce_bytes();
  }
  if (!communicator.hier_team) communicator.refusal = Refusal::no_segment;
  return communicator.hier_team != nullptr;
}

}  // namespace tutti::mpi
