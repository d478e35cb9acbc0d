#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "base/collective.hpp"
#include "coll/hier/network_context.hpp"
#include "gpu/counts.hpp"
#include "mpi/runtime/refusal.hpp"
#include "p2p/endpoint.hpp"
#include "transport/compression/compressor.hpp"

namespace tutti::mpi {

/// A collective in its blocking, nonblocking or persistent form, or any on a neighbourhood.
enum class CallKind : std::uint8_t {};

constexpr CallKind blocking_kind(Collective collective) { return static_cast<CallKind>(collective); }
constexpr CallKind nonblocking_kind(Collective collective, bool is_persistent) {
  return static_cast<CallKind>(index_of(collective) + (is_persistent ? 2 : 1) * collective_count);
}
inline constexpr auto neighbourhood_kind = static_cast<CallKind>(3 * collective_count);
inline constexpr std::size_t kind_count = 3 * collective_count + 1;

std::string name_of_kind(CallKind kind);

/// The calls of each kind that went to the MPI, by reason. Under `none` are the nonblocking and neighbourhood
/// collectives that Tutti has run.
using CallCounts = std::array<std::array<std::atomic<std::uint64_t>, refusal_texts.size()>, kind_count>;

/// Why a send has gone to the MPI.
enum class PassedMessage : std::uint8_t { without_p2p, far, closed, communicator };
using PassedMessages = std::array<std::atomic<std::uint64_t>, 4>;

/// Which path one rank's calls took.
class Summary {
 public:
  /// That of a rank on which Tutti did not run.
  Summary();
  /// `served` follows the algorithm table. The pointers may be null.
  Summary(const std::vector<std::uint64_t>& served, const CallCounts& calls, const PassedMessages& passed,
          const p2p::Endpoint* endpoint, const NetworkContext* network_context, const gpu::Counts* gpus,
          const Compression* compression);

  /// Rank 0 prints the sums over all ranks. Collective over MPI_COMM_WORLD.
  void print_for_job() const;

 private:
  /// The headings of a table's columns.
  using Table = std::array<const char*, 3>;

  struct Row {
    std::string call;
    std::string_view path;
    std::string_view remark;
    const Table* table = nullptr;
  };

  void add(Row row, std::uint64_t count);

  const Table* table_ = nullptr;  ///< to which rows are being added
  std::vector<Row> rows_;
  std::vector<std::uint64_t> counts_;
};

}  // namespace tutti::mpi
