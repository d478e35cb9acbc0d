#pragma once

#include <array>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <string_view>

// What `tutti status` reads of a running rank. Only a wait that has lasted writes it, so it costs other calls nothing.

namespace tutti {

struct LongWait {
  /// While it lasts, it is shown this often.
  static constexpr std::chrono::milliseconds period{100};

  void name_call(std::string_view text) { call[text.copy(call.data(), call.size() - 1)] = '\0'; }

  std::array<char, 64> call{};  ///< empty if it is not known
  std::bitset<4096> peers;      ///< by rank on the node
  int tag = -1;
  bool takes_any_source = false;
};

/// The whole content of a file of shared memory that each rank keeps open.
struct RankStatus {
  using Time = std::chrono::steady_clock::time_point;

  /// It changes with the layout.
  static constexpr std::uint64_t current_mark = 0x3130'7473'6974'7574;

  std::uint64_t mark = current_mark;
  int process = 0;
  int job = 0;  ///< the process of its first rank on the node
  int rank = 0;
  int size = 0;
  int node_rank = 0;

  // Its latest long wait.
  Time start;
  Time last_shown;
  LongWait wait;
  std::array<std::uint64_t, 4> frames{};  ///< return addresses, from the caller of MPI outwards
};

/// If set, a Waiter calls it with what it knows of a wait that has lasted.
inline void (*show_long_wait)(RankStatus::Time start, const LongWait& wait) = nullptr;

}  // namespace tutti
