#pragma once

#include "mpi/face/observed/catalogue.hpp"
#include "mpi/face/requests/messages.hpp"

// Where each intercepted function has the arguments that describe its buffers.

namespace tutti::mpi {

struct Signature {
  enum class Kind : std::uint8_t { bufferless, message, collective, neighbourhood };

  /// The positions of one buffer's arguments. Those that it lacks are negative.
  struct Side {
    enum class Blocks : std::uint8_t {
      none,
      one,
      equal,   ///< one for each peer
      listed,  ///< each with a count and a displacement
      typed,   ///< and a type
    };

    Blocks blocks = Blocks::none;
    std::int8_t buffer = -1;
    std::int8_t count = -1;
    std::int8_t type = -1;
    std::int8_t peer = -1;

    /// Of a list, which has them between its counts and its type.
    int displacements() const { return count + 1; }
    bool is_list() const { return blocks >= Blocks::listed; }
  };

  Kind kind = Kind::bufferless;
  Mode mode = Mode::blocking;
  Side send;
  Side receive;  ///< also the only buffer of a call that sends and receives in one
  std::int8_t comm_at = -1;
};

namespace signature_parts {

using Side = Signature::Side;
using enum Side::Blocks;

/// A buffer that its other arguments follow.
constexpr Side at(int position, Side::Blocks blocks, int peer = -1) {
  return {blocks, static_cast<std::int8_t>(position), static_cast<std::int8_t>(position + 1),
          static_cast<std::int8_t>(position + (blocks >= listed ? 3 : 2)), static_cast<std::int8_t>(peer)};
}

constexpr Signature exchange(Signature::Kind kind, Side::Blocks sent, Side::Blocks received, bool is_rooted = false) {
  const Side send = at(0, sent);
  const Side receive = at(send.type + 1, received);
  return {.kind = kind,
          .send = send,
          .receive = receive,
          .comm_at = static_cast<std::int8_t>(receive.type + (is_rooted ? 2 : 1))};
}

constexpr Signature of_collective(Collective collective, Signature::Kind kind = Signature::Kind::collective) {
  using C = Collective;
  const Side::Blocks each = collective == C::alltoallw ? typed : has_equal_blocks(collective) ? equal : listed;
  if (collective == C::bcast) return {.kind = kind, .receive = at(0, one), .comm_at = 4};
  if (is_reduction(collective))
    return {.kind = kind,
            .send = {collective == C::reduce_scatter_block ? equal : one, 0, 2, 3},
            .receive = {one, 1, 2, 3},
            .comm_at = static_cast<std::int8_t>(has_root(collective) ? 6 : 5)};
  return exchange(kind, deals_blocks(collective) ? each : one, plain_form(collective) == C::scatter ? one : each,
                  has_root(collective));
}

constexpr Signature message(Side sent, Side received, std::int8_t comm_at) {
  return {.kind = Signature::Kind::message, .send = sent, .receive = received, .comm_at = comm_at};
}

constexpr Signature in_mode(Signature signature, Mode mode) {
  signature.mode = mode;
  return signature;
}

// The blocking forms.
constexpr Signature send = message(at(0, one, 3), {}, 5);
constexpr Signature recv = message({}, at(0, one, 3), 5);
constexpr Signature sendrecv = message(at(0, one, 3), at(5, one, 8), 10);
constexpr Signature sendrecv_replace = message({.peer = 3}, at(0, one, 5), 7);
constexpr Signature mrecv = message({}, at(0, one), -1);
constexpr Signature neighbor_allgather = of_collective(Collective::allgather, Signature::Kind::neighbourhood);
constexpr Signature neighbor_allgatherv = of_collective(Collective::allgatherv, Signature::Kind::neighbourhood);
constexpr Signature neighbor_alltoall = of_collective(Collective::alltoall, Signature::Kind::neighbourhood);
constexpr Signature neighbor_alltoallv = of_collective(Collective::alltoallv, Signature::Kind::neighbourhood);
constexpr Signature neighbor_alltoallw = of_collective(Collective::alltoallw, Signature::Kind::neighbourhood);

inline constexpr auto table = [] {
  std::array<Signature, function_names.size()> all{};
  all.fill({});  // GCC 12 leaves the elements that are changed in part without their defaults
  const auto enter = [&](Function function, Signature signature, Mode mode = Mode::blocking) {
    all[static_cast<std::size_t>(function)] = in_mode(signature, mode);
  };
  using enum Function;
#define TUTTI_COLLECTIVE(Name, name, ...)                             \
  enter(Name, of_collective(Collective::name));                       \
  enter(I##name, of_collective(Collective::name), Mode::nonblocking); \
  enter(Name##_init, of_collective(Collective::name), Mode::persistent);
#define TUTTI_NEIGHBOURHOOD_CALL(Name, name, ...) enter(Name, name);
#define TUTTI_PASSED_CALL(Name, name, NAME, words, like, mode) enter(Name, like, Mode::mode);
#define TUTTI_CALL(...)
#define TUTTI_FORTRAN_CALL(...)
#define TUTTI_MESSAGE_CALL(...)
#define TUTTI_PROBE_CALL(...)
#define TUTTI_REQUEST_CALL(...)
#define TUTTI_WATCHED_CALL(...)
#include "mpi/calls.def"
  const auto enter_both = [&](Function blocking, Function nonblocking, Signature signature) {
    enter(blocking, signature);
    enter(nonblocking, signature, Mode::nonblocking);
  };
  enter_both(Send, Isend, send);
  enter_both(Recv, Irecv, recv);
  enter_both(Sendrecv, Isendrecv, sendrecv);
  enter_both(Sendrecv_replace, Isendrecv_replace, sendrecv_replace);
  enter_both(Mrecv, Imrecv, mrecv);
  enter(Send_init, send, Mode::persistent);
  enter(Recv_init, recv, Mode::persistent);
  return all;
}();

}  // namespace signature_parts

constexpr const Signature& signature_of(Function function) {
  return signature_parts::table[static_cast<std::size_t>(function)];
}

}  // namespace tutti::mpi
