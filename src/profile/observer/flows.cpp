#include "profile/observer/flows.hpp"

namespace tutti::mpi {
namespace {

void add_flow(ThreadProfile& thread, const profile::Flow& more) {
  auto flow = thread.sent.find(more.rank);
  if (flow == thread.sent.end()) [[unlikely]] {
    const std::scoped_lock lock(thread.tally.mutex);
    flow = thread.sent.try_emplace(more.rank).first;
  }
  flow->second.messages += more.messages;
  flow->second.bytes += more.bytes;
}

/// Negative if the peer is no rank of the job.
int job_rank_of(Profiler& state, const DecodedCall& call, const ProfiledComm& comm, int peer) {
  if (const int rank = comm.addresses.node_rank(peer); rank >= 0) return state.job_ranks[rank];
  const std::scoped_lock lock(state.mutex);
  return comm.addresses.far_rank(call.comm, peer);
}

}  // namespace

std::vector<profile::Flow> count_flows(Profiler& state, ThreadProfile& thread, const DecodedCall& call,
                                       const ProfiledComm& comm) {
  const Signature& at = call.signature;
  std::vector<profile::Flow> later;
  const auto count = [&](int peer, std::size_t bytes) {
    if (bytes == 0 && at.is_collective()) return;
    const profile::Flow flow{job_rank_of(state, call, comm, peer), 1, bytes};
    if (flow.rank >= 0) at.mode == Mode::persistent ? later.push_back(flow) : add_flow(thread, flow);
  };
  if (at.send.peer >= 0) {
    count(call.integer(at.send.peer), call.data.send.first.bytes);
  } else if (at.kind == Kind::neighbourhood && call.send.blocks > 0) {
    const auto& edges = call.communicator->neighbours->destinations;
    for (int block = 0; block < std::ssize(edges); ++block)
      count(edges[block].rank, call.data.send[call.send.edges != nullptr ? block : 0].bytes);
  } else if (at.kind == Kind::collective && at.send.is_list() && at.receive.is_list()) {
    for (int peer = 0; peer < call.send.blocks; ++peer) count(peer, call.data.send[peer].bytes);
  }
  return later;
}

void keep_flows(Profiler& state, const DecodedCall& call, std::vector<profile::Flow> flows) {
  const std::scoped_lock lock(state.mutex);
  const Word key = call.operation ? reinterpret_cast<Word>(call.operation.get()) : call.request()[0].word;
  flows.empty() ? void(state.persistent_flows.erase(key)) : void(state.persistent_flows[key] = std::move(flows));
}

void count_started_flows(Profiler& state, ThreadProfile& thread, const DecodedCall& call) {
  const auto handles = call.handles<RequestHandle>(call.signature.handles);
  const int count = !handles ? 0 : call.signature.incount >= 0 ? call.integer(call.signature.incount) : 1;
  const std::scoped_lock lock(state.mutex);
  for (int index = 0; index < count; ++index) {
    const Request* request = runtime->requests.find(handles[index]);
    const auto found = state.persistent_flows.find(request != nullptr ? reinterpret_cast<Word>(request->operation.get())
                                                                      : handles[index].word);
    if (found == state.persistent_flows.end()) continue;
    for (const profile::Flow& flow : found->second) add_flow(thread, flow);
  }
}

}  // namespace tutti::mpi
