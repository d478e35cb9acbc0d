#include "mpi/runtime/slow_links.hpp"

#include "base/log.hpp"
#include "base/random_key.hpp"
#include "transport/aggregation/client.hpp"
#include "transport/compression/compressing_transport.hpp"
#include "transport/multicast/udp.hpp"

namespace tutti::mpi {
namespace {

/// Whether the step has worked on all ranks. The first on which it has not says why.
template <class Step>
bool works_everywhere(NativeBootstrap& world, const char* part, Step step) {
  std::string fault;
  try {
    step();
  } catch (const Error& error) {
    fault = error.what();
  }
  const std::int64_t priority = world.size() - world.rank();
  std::int64_t first_at_fault = fault.empty() ? 0 : priority;
  world.maximize({&first_at_fault, 1});
  if (first_at_fault == priority) say(fault + "; running without " + part);
  return first_at_fault == 0;
}

}  // namespace

void SlowLinks::start_aggregation(NativeBootstrap& world) {
  if (!settings_.has_aggregation_server()) return;
  const bool works = works_everywhere(world, "it", [&] {
    secret_ = aggregation::Secret::read(settings_.aggregate_secret);
    if (world.rank() == 0) aggregation::Client(settings_.aggregate, *secret_, {.oversubscribed = true}).try_server();
  });
  if (!works) secret_.reset();
}

void SlowLinks::start_compression(NativeBootstrap& world) {
  if (!works_everywhere(world, "compression", [&] { Codec codec(settings_.tolerance); })) return;
  compression_.emplace().tolerance = settings_.tolerance;
}

std::optional<ChunkedMessages::Options> SlowLinks::prepare_chunked_messages(NativeBootstrap& world) {
  const bool stages = settings_.p2p && settings_.gpus.are_everywhere && !settings_.gpus.is_mpi_aware;
  if (!compresses_messages() && !stages) return std::nullopt;
  ChunkedMessages::Seal seal;
  for (std::uint64_t& word : seal) word = random_key();
  world.broadcast(std::span<std::uint64_t>(seal));
  chunked_messages_world_ = private_copy(abi.comm_world);
  return ChunkedMessages::Options{std::make_unique<NativeTransport>(chunked_messages_world_, abi.null_comm),
                                  world.rank(), seal, settings_.segment_bytes};
}

std::unique_ptr<Transport> SlowLinks::wrap(std::unique_ptr<NativeTransport> network) {
  if (!compression_) return network;
  return std::make_unique<CompressingTransport>(std::move(network), *compression_);
}

void SlowLinks::equip(HierarchicalTeam& hier_team, CommHandle comm, const NativeTransport& network) {
  if (settings_.multicast)
    hier_team.use_multicast([this](std::uint64_t key) { return join_udp_group(key, settings_.multicast_interface); });
  if (secret_)
    hier_team.use_aggregator(
        std::make_unique<aggregation::Client>(settings_.aggregate, *secret_, engine_.get().waiting()));
  if (settings_.aggregate == "mpi")
    hier_team.use_aggregator(
        std::make_unique<NativeAggregator>(budget_, comm, network, engine_.get().waiting().poll_mpi));
}

void SlowLinks::close(ChunkedMessages* chunked_messages) {
  if (chunked_messages == nullptr) return;
  native.Barrier(chunked_messages_world_);
  chunked_messages->abandon();
  // The communicator is not freed: a truncated receive leaves its chunks there, for which MPICH 5 would abort.
}

}  // namespace tutti::mpi
