#pragma once

#include "mpi/face/observed/signatures.hpp"

// What each intercepted function means to the profiler.

namespace tutti::mpi {

struct Habit {
  enum class Kind : std::uint8_t { other, collective, start, message, completion };
  static constexpr std::array kind_names = {"other", "collective", "start", "message", "completion"};

  Kind kind = Kind::other;
  bool is_blocking = false;  ///< a message or completion call that waits for its partners
  bool has_count = false;    ///< in its second argument, with the type in the third
  bool sends_now = false;    ///< in a mode that Tutti may take over
  bool is_hosts = false;     ///< a send in another mode
  // The positions of its arguments, or else negative.
  std::int8_t comm_at = -1;
  std::array<std::int8_t, 2> peers_at = {-1, -1};
};

inline constexpr auto habits = [] {
  using enum Function;
  using Kind = Habit::Kind;
  std::array<Habit, function_names.size()> all{};
  all.fill({});  // as for the signatures
  const auto of = [&](Function function) -> Habit& { return all[static_cast<std::size_t>(function)]; };
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Rule& rule = rules[i];
    if (rule.role != Rule::Role::collective && rule.role != Rule::Role::neighbourhood) continue;
    all[i] = {.kind = rule.arguments == rule.comm_at + 1 ? Kind::collective : Kind::start,
              .comm_at = static_cast<std::int8_t>(rule.comm_at)};
  }
  of(Neighbor_allgather).has_count = of(Neighbor_alltoall).has_count = true;

  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto& [kind, mode, send, receive, comm_at] = signature_of(static_cast<Function>(i));
    if (kind != Signature::Kind::message) continue;
    all[i] = {.kind = Kind::message, .has_count = true, .comm_at = comm_at, .peers_at = {send.peer, receive.peer}};
    if (send.peer < 0) all[i].peers_at = {receive.peer, -1};
  }
  for (const Function function : {Probe, Iprobe, Mprobe, Improbe})
    of(function) = {.kind = Kind::message, .comm_at = 2, .peers_at = {0, -1}};
  for (const Function function : {Send, Isend, Sendrecv, Isendrecv, Sendrecv_replace, Isendrecv_replace})
    of(function).sends_now = true;
  for (const Function function : {Ssend, Bsend, Rsend, Issend, Ibsend, Irsend, Ssend_init, Bsend_init, Rsend_init})
    of(function).is_hosts = true;

  for (const Function function :
       {Wait, Waitall, Waitany, Waitsome, Test, Testall, Testany, Testsome, Request_get_status, Request_get_status_all,
        Request_get_status_any, Request_get_status_some})
    of(function).kind = Kind::completion;
  for (const Function function :
       {Start, Startall, Ineighbor_allgather, Ineighbor_allgatherv, Ineighbor_alltoall, Ineighbor_alltoallv,
        Ineighbor_alltoallw, Neighbor_allgather_init, Neighbor_allgatherv_init, Neighbor_alltoall_init,
        Neighbor_alltoallv_init, Neighbor_alltoallw_init})
    of(function).kind = Kind::start;
  for (const Function function :
       {Send, Ssend, Rsend, Recv, Sendrecv, Sendrecv_replace, Probe, Mprobe, Wait, Waitall, Waitany, Waitsome})
    of(function).is_blocking = true;
  return all;
}();

}  // namespace tutti::mpi
