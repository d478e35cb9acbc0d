#include "transport/probe.hpp"

#include <chrono>

namespace tutti {
namespace {

constexpr std::size_t probe_piece_bytes = 32 * kib;
constexpr int least_pieces = 4;
constexpr int most_pieces = 64;
constexpr int pings = 5;
/// A probe that lasts this long is not made longer.
constexpr float enough_seconds = 2e-3F;

/// The measuring rank asks its peer for a number of pieces, or sends one of these.
constexpr int ping = 0;
constexpr int end_of_probe = -1;

std::span<std::byte> piece_of(std::span<std::byte> room, int wanted, int index) {
  return room.subspan(index * probe_piece_bytes, wanted == ping ? 1 : probe_piece_bytes);
}

void answer_probes(Executor& executor, int peer, std::span<std::byte> room) {
  for (int wanted = ping; wanted != end_of_probe;) {
    executor.receive(0, peer, std::as_writable_bytes(std::span(&wanted, 1)));
    executor.await(0);
    for (int i = 0; i < (wanted == ping ? 1 : wanted); ++i) executor.send(0, peer, piece_of(room, wanted, i));
  }
}

Link measure_from(Executor& executor, int peer, std::span<std::byte> room) {
  const auto time = [&](int wanted) {
    for (int i = 0; i < (wanted == ping ? 1 : wanted); ++i) executor.receive(0, peer, piece_of(room, wanted, i));
    const auto start = std::chrono::steady_clock::now();
    executor.send(0, peer, std::as_bytes(std::span(&wanted, 1)));
    executor.await(0);
    return std::chrono::duration<float>(std::chrono::steady_clock::now() - start).count();
  };
  // Noise only adds time, so the minimum of a few round trips counts.
  float round_trip = time(ping);
  for (int i = 1; i < pings; ++i) round_trip = std::min(round_trip, time(ping));
  int pieces = least_pieces;
  float seconds = time(pieces);
  while (seconds - round_trip < enough_seconds && pieces < most_pieces) seconds = time(pieces *= 4);
  seconds = std::min(seconds, time(pieces));
  time(end_of_probe);
  return {round_trip / 2,
          std::max(seconds - round_trip, seconds / 16) / static_cast<float>(pieces * probe_piece_bytes)};
}

}  // namespace

Link probe_link(Executor& executor, int rank, int peer) {
  std::vector<std::byte> room(most_pieces * probe_piece_bytes);
  if (peer < rank) answer_probes(executor, peer, room);
  const Link link = measure_from(executor, peer, room);
  if (peer > rank) answer_probes(executor, peer, room);
  return link;
}

}  // namespace tutti
