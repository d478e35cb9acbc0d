#include "mpi/face/requests/neighbourhood.hpp"

#include "base/per_thread.hpp"
#include "mpi/face/requests/entry.hpp"

namespace tutti::mpi {
namespace {

/// The state of one call. A thread uses its own again, so that a call allocates nothing.
class Round {
 public:
  /// Returns the error class of an invalid argument, or MPI_SUCCESS.
  int describe(CallBuilder& builder, const Neighbours& neighbours, NeighbourBlocks send, NeighbourBlocks receive) {
    collect(builder, neighbours.destinations, send, out_);
    collect(builder, neighbours.sources, receive, in_);
    return builder.mistake;
  }

  void start(NbcEngine& nbc_engine, Rendezvous* rendezvous, const Addresses& addresses) {
    task_.clear();
    for (Transfer& out : out_) {
      const int receiver = addresses.node_rank(out.edge.rank);
      out.is_consigned = rendezvous != nullptr && receiver != Addresses::elsewhere &&
                         out.data.bytes >= Outbound::least_bytes &&
                         rendezvous->outbound.describe(out.outgoing, receiver, MPI_ANY_TAG, out.data, Presence::stays);
      const Buffer rts{reinterpret_cast<std::byte*>(&out.outgoing.rts), sizeof(RequestToSend)};
      task_.add_send(out.is_consigned ? rts : out.data, out.edge.rank, out.edge.key);
    }
    for (const Transfer& in : in_) task_.add_receive(in.data, in.edge.rank, in.edge.key);
    nbc_engine.start(task_);
    for (Transfer& out : out_) {
      if (out.is_consigned) rendezvous->outbound.dispatch(out.outgoing, Presence::stays);
    }
    is_opened_ = false;
  }

  bool advance(NbcEngine& nbc_engine, Rendezvous* rendezvous) {
    if (!nbc_engine.advance(task_)) return false;
    if (!std::exchange(is_opened_, true) && rendezvous != nullptr) open_rts_messages(rendezvous->inbound);
    return std::ranges::all_of(in_, [](const Transfer& in) { return in.incoming.done; }) &&
           std::ranges::all_of(out_, [](const Transfer& out) { return out.outgoing.done; });
  }

  const NbcTask& task() const { return task_; }

 private:
  struct Transfer {
    Neighbours::Edge edge;
    Buffer data;
    bool is_consigned = false;
    Outgoing outgoing;
    Incoming incoming;
  };

  static void collect(CallBuilder& builder, const std::vector<Neighbours::Edge>& edges, NeighbourBlocks blocks,
                      std::vector<Transfer>& transfers) {
    // The last call's have all ended, and making new ones would take longer than a short call.
    transfers.resize(edges.size() - std::ranges::count(edges, MPI_PROC_NULL, &Neighbours::Edge::rank));
    auto transfer = transfers.begin();
    for (std::size_t index = 0; index < edges.size(); ++index) {
      if (edges[index].rank == MPI_PROC_NULL) continue;
      const NeighbourBlock block = blocks(static_cast<int>(index));
      const Datatype* of = block.count > 0 ? builder.type(block.type) : nullptr;
      const MPI_Aint unit_bytes = block.is_in_bytes || of == nullptr ? 1 : of->extent;
      transfer->edge = edges[index];
      transfer++->data = builder.buffer(block.base, block.count, of, block.displacement * unit_bytes);
    }
  }

  void open_rts_messages(Inbound& inbound) {
    for (std::size_t i = 0; i < in_.size(); ++i) {
      Transfer& in = in_[i];
      if (task_.wishes[i].sent_bytes != sizeof(RequestToSend) || in.data.bytes < sizeof(RequestToSend)) continue;
      RequestToSend bytes;
      in.data.read(0, reinterpret_cast<std::byte*>(&bytes), sizeof bytes);
      if (inbound.accept(in.incoming, bytes, in.data))
        check_length(task_.status, task_.collective, in.incoming.sent_bytes, in.data.bytes);
    }
  }

  std::vector<Transfer> out_;
  std::vector<Transfer> in_;
  NbcTask task_;
  bool is_opened_ = false;
};

}  // namespace

int serve_neighbours(MPI_Comm comm, NeighbourBlocks send, NeighbourBlocks receive) {
  if (runtime == nullptr || !runtime->settings.p2p) return declined;
  return enter(comm, [&](Runtime& state, Fault& fault) {
    Communicator* communicator = state.communicators.find_for_collective(comm);
    if (communicator == nullptr) return MPI_ERR_COMM;
    if (communicator->refusal != Refusal::none) return decline(neighbourhood_kind, communicator->refusal);
    if (communicator->size == 1) return decline(neighbourhood_kind, Refusal::alone);
    if (!communicator->neighbours) communicator->neighbours = std::make_unique<Neighbours>(comm);
    if (!communicator->neighbours->has_topology) return declined;

    auto& round = per_thread<Round>();
    CallBuilder builder(state, *communicator);
    if (communicator->team) communicator->team->stake_control_block();
    if (const int code = round.describe(builder, *communicator->neighbours, send, receive); code != MPI_SUCCESS)
      return (fault = {code, comm}).code;
    if (!communicator->team) state.communicators.form_team(*communicator, comm);
    if (!communicator->team) return decline(neighbourhood_kind, communicator->refusal);
    NbcEngine* nbc_engine = communicator->team->nbc_engine().get();
    if (nbc_engine == nullptr) return decline(neighbourhood_kind, Refusal::no_heap);

    Requests& requests = state.requests;
    std::optional<Requests::Turn> turn(requests);
    round.start(*nbc_engine, requests.rendezvous(), state.communicators.addresses(*communicator, comm));
    turn.reset();
    requests.wait_until(true, [&] { return round.advance(*nbc_engine, requests.rendezvous()); });
    count_call(neighbourhood_kind, Refusal::none);
    return round.task().status == tutti::Result::ok ? MPI_SUCCESS
                                                    : (fault = {error_class_of(*nbc_engine, round.task()), comm}).code;
  });
}

}  // namespace tutti::mpi
