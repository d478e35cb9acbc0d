#pragma once

#include "gpu/kernels/place.hpp"

// The kernel that packs, unpacks and copies from layout to layout. A thread works out both addresses of each unit from
// its position in the message, so all threads have equal work whatever the layout.

namespace tutti::gpu {

/// Copies a range of a message from one layout to another.
struct Move {
  /// A thread has this many loads under way before it stores.
  static constexpr int units_per_turn = 4;

  Place to;
  Place from;
  std::uint64_t position = 0;
  std::uint64_t units = 0;
  std::uint32_t unit_bytes = 1;

  std::uint64_t turns() const { return (units - 1) / (units_per_turn * Worker::per_block) + 1; }
};

/// The moves of one launch. They run in any order, and must fit in the 4 KiB of a kernel's arguments.
struct Moves {
  static constexpr unsigned most = 18;

  Move list[most];
};

static_assert(sizeof(Moves) <= 4096);

template <class Memory, class Unit>
TUTTI_EVERYWHERE void move_units(const Move& move, Worker worker) {
  constexpr std::uint64_t turn_units = Move::units_per_turn * Worker::per_block;
  for (std::uint64_t first = worker.block * turn_units + worker.thread; first < move.units;
       first += worker.blocks * turn_units) {
    Unit held[Move::units_per_turn];
    for (int i = 0; i < Move::units_per_turn; ++i) {
      if (const std::uint64_t unit = first + i * Worker::per_block; unit < move.units)
        held[i] = Memory::template load<Unit>(move.from.find<Memory>(move.position + unit * sizeof(Unit)));
    }
    for (int i = 0; i < Move::units_per_turn; ++i) {
      if (const std::uint64_t unit = first + i * Worker::per_block; unit < move.units)
        Memory::store(move.to.find<Memory>(move.position + unit * sizeof(Unit)), held[i]);
    }
  }
}

template <class Memory>
TUTTI_EVERYWHERE void run_move(const Move& move, Worker worker) {
  switch (move.unit_bytes) {
    case 16:
      return move_units<Memory, Pack<std::uint32_t, 4>>(move, worker);
    case 8:
      return move_units<Memory, std::uint64_t>(move, worker);
    case 4:
      return move_units<Memory, std::uint32_t>(move, worker);
    case 2:
      return move_units<Memory, std::uint16_t>(move, worker);
    default:
      return move_units<Memory, std::uint8_t>(move, worker);
  }
}

}  // namespace tutti::gpu
