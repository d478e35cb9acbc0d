// Blocking neighbourhood collectives.

#include <algorithm>

#include "stand_in/serve.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

/// The state of one call. A thread uses its own again, so that a call allocates nothing.
class Round {
 public:
  void describe(const DecodedCall& call) {
    collect(call.communicator->neighbours->destinations, call.data.send, out_);
    collect(call.communicator->neighbours->sources, call.data.receive, in_);
  }

  void start(NbcEngine& nbc_engine, Rendezvous* rendezvous, const Addresses& addresses) {
    task_.clear();
    for (Transfer& out : out_) {
      const int receiver = addresses.node_rank(out.edge.rank);
      out.has_rts = rendezvous != nullptr && receiver != Addresses::elsewhere &&
                    out.data.bytes >= Outbound::least_bytes &&
                    rendezvous->outbound.describe(out.outgoing, receiver, abi.any_tag, out.data, Presence::stays);
      const Buffer rts{reinterpret_cast<std::byte*>(&out.outgoing.rts), sizeof(RequestToSend)};
      task_.add_send(out.has_rts ? rts : out.data, out.edge.rank, out.edge.key);
    }
    for (const Transfer& in : in_) task_.add_receive(in.data, in.edge.rank, in.edge.key);
    nbc_engine.start(task_);
    for (Transfer& out : out_) {
      if (out.has_rts) rendezvous->outbound.dispatch(out.outgoing, Presence::stays);
    }
    is_opened_ = false;
  }

  bool advance(NbcEngine& nbc_engine, Rendezvous* rendezvous) {
    if (!nbc_engine.advance(task_)) return false;
    if (!std::exchange(is_opened_, true) && rendezvous != nullptr) open_requests_to_send(rendezvous->inbound);
    return std::ranges::all_of(in_, [](const Transfer& in) { return in.incoming.done; }) &&
           std::ranges::all_of(out_, [](const Transfer& out) { return out.outgoing.done; });
  }

  const NbcTask& task() const { return task_; }

 private:
  struct Transfer {
    Neighbours::Edge edge;
    Buffer data;
    bool has_rts = false;
    Outgoing outgoing;
    Incoming incoming;
  };

  static void collect(const std::vector<Neighbours::Edge>& edges, const Blocks& blocks,
                      std::vector<Transfer>& transfers) {
    // The last call's have all ended, and making new ones would take longer than a short call.
    transfers.resize(edges.size() - std::ranges::count(edges, abi.proc_null, &Neighbours::Edge::rank));
    auto transfer = transfers.begin();
    for (int index = 0; index < std::ssize(edges); ++index) {
      if (edges[index].rank == abi.proc_null) continue;
      transfer->edge = edges[index];
      transfer->data = blocks[index];
      transfer++->data.device = nullptr;
    }
  }

  void open_requests_to_send(Inbound& inbound) {
    for (std::size_t i = 0; i < in_.size(); ++i) {
      Transfer& in = in_[i];
      if (task_.receive_blocks[i].sent_bytes != sizeof(RequestToSend) || in.data.bytes < sizeof(RequestToSend))
        continue;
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

Result serve_neighbourhood(DecodedCall& call) {
  progress::Progress& progress = runtime->progress;
  Rendezvous* rendezvous = stand_ins != nullptr ? stand_ins->rendezvous() : nullptr;
  NbcEngine& engine = *call.communicator->team->nbc_engine();
  auto& round = per_thread<Round>();
  round.describe(call);
  {
    const progress::Progress::Lock lock(progress);
    round.start(engine, rendezvous, runtime->communicators.addresses(*call.communicator, call.comm));
  }
  progress.wait_until(true, [&] {
    const progress::Progress::Lock lock(progress);
    return round.advance(engine, rendezvous);
  });
  return tutti::result_of(engine, round.task());
}

}  // namespace tutti::mpi
