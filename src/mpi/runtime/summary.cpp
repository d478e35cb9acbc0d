#include "mpi/runtime/summary.hpp"

#include "base/log.hpp"
#include "coll/select/algorithms.hpp"
#include "mpi/runtime/race_results.hpp"
#include "native/bootstrap.hpp"
#include "native/native.hpp"
#include "profile/wording.hpp"

namespace tutti::mpi {

namespace {

bool is_made_of_messages(std::size_t kind) {
  return kind + 1 == kind_count || !has_common_size(static_cast<Collective>(kind % collective_count));
}

}  // namespace

std::string name_of_kind(CallKind kind) {
  if (kind == neighbourhood_kind) return "neighbourhood";
  const auto index = static_cast<std::size_t>(kind);
  const std::string name(collective_names[index % collective_count]);
  return index < collective_count ? name : index < 2 * collective_count ? 'i' + name : name + "_init";
}

Summary::Summary()
    : Summary(std::vector<std::uint64_t>(algorithm_table().size()), {}, {}, nullptr, nullptr, nullptr, nullptr) {}

Summary::Summary(const std::vector<std::uint64_t>& served, const CallCounts& calls, const PassedMessages& passed,
                 const p2p::Endpoint* endpoint, const NetworkContext* network_context, const gpu::Counts* gpus,
                 const Compression* compression) {
  static const gpu::Counts idle;
  const gpu::Counts& gpu = gpus != nullptr ? *gpus : idle;
  const auto table = algorithm_table();
  const std::vector<std::string_view>& ways = hier_algorithm_names();
  const auto between_nodes = network_context != nullptr ? network_context->calls()
                                                        : std::vector<std::uint64_t>(collective_count * ways.size());
  static constexpr Table collectives = {"collective", "algorithm", "calls"};
  static constexpr Table network = {"network", "event", "count"};
  static constexpr Table point_to_point = {"point-to-point", "path", "count"};
  static constexpr Table devices = {"GPUs", "event", "count"};

  table_ = &collectives;
  for (std::size_t kind = 0; kind < kind_count; ++kind) {
    const std::string name = name_of_kind(static_cast<CallKind>(kind));
    for (std::size_t entry = 0; entry < table.size(); ++entry) {
      if (index_of(table[entry].collective) == kind) add({name, table[entry].algorithm->name}, served[entry]);
    }
    for (std::size_t way = 0; kind < collective_count && way < ways.size(); ++way)
      add({name, ways[way], "between nodes"}, between_nodes[kind * ways.size() + way]);
    if (kind < collective_count) add({name, "ipc", "from GPU to GPU"}, gpu.over_ipc[kind]);
    for (std::size_t reason = 0; reason < refusal_texts.size(); ++reason)
      add({name,
           reason != 0                 ? "host"
           : is_made_of_messages(kind) ? "messages"
                                       : "nonblocking",
           refusal_texts[reason]},
          calls[kind][reason]);
  }
  table_ = &network;
  add({"links", "regrouped"}, network_context != nullptr ? network_context->regroupings.load() : 0);
  add({"packet", "repaired", "lost by multicast"},
      network_context != nullptr ? network_context->repaired_packets.load() : 0);
  static const Compression none;
  const Compression& chunks = compression != nullptr ? *compression : none;
  add({"compression", "messages"}, chunks.messages);
  add({"compression", "lossless", "chunks"}, chunks.lossless_chunks);
  add({"compression", "lossy", "chunks"}, chunks.lossy_chunks);
  add({"compression", "skipped", "chunks or messages for which it does not pay"}, chunks.plain_chunks);
  add({"compression", "saved", "bytes"}, chunks.saved_bytes);
  table_ = &point_to_point;
  const p2p::MessageCounts sent = endpoint != nullptr ? endpoint->counts() : p2p::MessageCounts{};
  const RendezvousCounts messages =
      endpoint != nullptr && endpoint->rendezvous() != nullptr ? endpoint->rendezvous()->counts() : RendezvousCounts{};
  add({"message", "eager"}, sent.eager);
  add({"message", "rendezvous"}, sent.rendezvous);
  add({"message", "streamed", "in fragments, through the queues"}, sent.streamed);
  add({"message", "self"}, sent.to_self);
  static constexpr std::array reasons = {"p2p is off", "to another node",
                                         "its receiver has used MPI_ANY_SOURCE across nodes",
                                         "intercommunicator, or communicator of a session or a file"};
  for (std::size_t reason = 0; reason < reasons.size(); ++reason)
    add({"message", "host", reasons[reason]}, passed[reason]);
  add({"thread", "woken", "by a rank that waited for its peer"}, sent.wakings);
  add({"chunk", "staged"}, messages.staged);
  add({"chunk", "direct"}, messages.direct);
  add({"chunk", "cma"}, messages.by_kernel);
  add({"chunk", "pushed", "by another rank than its receiver"}, messages.for_others);
  table_ = &devices;
  add({"gpu", "staged", "calls through pinned memory"}, gpu.staged);
  add({"gpu", "sliced", "calls across nodes in which a node's GPUs have worked together"}, gpu.sliced);
  add({"gpu", "bytes", "between GPUs and pinned memory"}, gpu.staged_bytes);
  add({"gpu", "queries", "to the driver of where a buffer lies"}, gpu.queries);
  add({"gpu", "pipelined", "chunks staged while the network was busy"}, gpu.fed);
  add({"gpu", "pulled", "messages from GPU to GPU"}, gpu.pulled);
  add({"gpu", "passed", "calls that the MPI got with their device pointers"}, gpu.passed);
  add({"gpu", "opened", "allocations of other ranks"}, gpu.opened);
  add({"gpu", "copies", "by Tutti's kernel"}, gpu.moves);
  add({"gpu", "launches", "for those copies"}, gpu.launches);
}

void Summary::add(Row row, std::uint64_t count) {
  row.table = table_;
  rows_.push_back(std::move(row));
  counts_.push_back(count);
}

void Summary::print_for_job() const {
  std::vector<std::uint64_t> sums(counts_.size());
  native.Reduce(counts_.data(), sums.data(), narrow<int>(sums.size()), abi.uint64_type, abi.op(Operator::sum), 0,
                abi.comm_world);
  const std::vector<profile::RaceOutcome> races = race_outcomes_of_job();
  if (NativeBootstrap(abi.comm_world).rank() != 0) return;

  const auto line = [](const std::string& first, std::string_view second, const std::string& third) {
    char text[128];
    std::snprintf(text, sizeof text, "%-20s %-13s %12s", first.c_str(), std::string(second).c_str(), third.c_str());
    return std::string(text);
  };
  const Table* table = nullptr;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    if (sums[i] == 0) continue;
    const Row& row = rows_[i];
    if (std::exchange(table, row.table) != row.table) say(line((*table)[0], (*table)[1], (*table)[2]));
    say(line(row.call, row.path, std::to_string(sums[i])) +
        (row.remark.empty() ? "" : " (" + std::string(row.remark) + ")"));
  }
  if (!races.empty()) say(line("race", "winner", "speed-up"));
  for (const profile::RaceOutcome& race : races) {
    const std::string calls = profile::calls_in(race);
    say(line(race.collective,
             race.mpi_wins == 0     ? "tutti"
             : race.tutti_wins == 0 ? "mpi"
                                    : "both",
             'x' + profile::factor(race.speed_up, "")) +
        " (" + (calls.empty() ? "" : calls + "; ") + std::to_string(race.tutti_wins) + " to " +
        std::to_string(race.mpi_wins) + ")");
  }
}

}  // namespace tutti::mpi
