#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "base/locator.hpp"
#include "check/signature.hpp"
#include "kernels/reduce.hpp"

// What a checked rank records of its calls, and the fingerprints by which ranks compare them.

namespace tutti::check {

/// An MPI function, by the binding's number for it, and its call site. It fits in one word. `is_current` means that the
/// call has not returned.
struct Site {
  std::uint64_t address : 55 = 0;  ///< the call's return address
  std::uint64_t is_current : 1 = 0;
  std::uint64_t function : 8 = 0;

  // These write the word at once. A processor stalls on reading one that it has just written in pieces.
  static Site current(std::uint64_t address, std::uint64_t function) {
    return std::bit_cast<Site>((address & (current_bit - 1)) | current_bit | function << 56);
  }
  Site past() const { return std::bit_cast<Site>(std::bit_cast<std::uint64_t>(*this) & ~current_bit); }

  static constexpr std::uint64_t current_bit = std::uint64_t{1} << 55;
  static_assert(std::endian::native == std::endian::little);
};

/// Values of Record::op beyond the numbers of the predefined operators.
inline constexpr std::uint8_t commuting_operator = operator_count;
inline constexpr std::uint8_t ordered_operator = operator_count + 1;
inline constexpr std::uint8_t no_operator = operator_count + 2;
/// For a call on a window or a file, which counts as the same as any other on that.
inline constexpr std::uint8_t any_call = operator_count + 3;
inline constexpr std::int32_t no_root = -1;

/// The values of Record::comm for MPI_COMM_WORLD and MPI_COMM_SELF.
inline constexpr std::uint64_t world_id = 1;
constexpr std::uint64_t self_id(int rank) { return world_id + 1 + rank; }

/// One collective call.
struct Record {
  std::uint64_t comm = 0;    ///< an id that is equal on all members; 0 for a call without a communicator
  std::uint64_t number = 0;  ///< among that communicator's calls, from 1
  std::uint64_t chain = 0;   ///< a hash of this call and all before it, without their types
  Site site;
  // One block sent and one received, if all blocks of the call are equal.
  Amount sent;
  Amount expected;
  std::int32_t root = no_root;
  std::uint32_t op = no_operator;

  const Amount& block() const { return sent ? sent : expected; }
  int compared_function() const { return op == any_call ? 0 : static_cast<int>(site.function); }
  bool is_consistent() const { return !sent || !expected || sent.fits(expected); }
  /// The type hash of the blocks, or 0 if it matches any.
  std::uint32_t flavour() const { return sent.flavour != 0 ? sent.flavour : expected.flavour; }

  /// Makes this the next call, with the site and the arguments of `call`.
  void advance(const Record& call) {
    ++number;
    site = call.site;
    sent = call.sent;
    expected = call.expected;
    root = call.root;
    op = call.op;
    const std::uint64_t form = compared_function() | op << 8 | static_cast<std::uint64_t>(root) << 16;
    chain = combine(chain, form + block().bytes * 0xd6e8feb86659fd93U);
  }

  /// The call's 32-bit fingerprint, for `Channel::set_short_fingerprint`. It is never 0.
  std::uint32_t short_fingerprint() const { return (chain >> 48 | 0x8000) << 16 | (flavour() & 0xffff); }
};

/// What a rank sends one peer and expects of it, in a call with blocks of several sizes.
struct Exchange {
  Amount to;
  Amount from;
};

/// One rank's operand of a sum over the communicator, which shows whether all ranks have made the same call.
struct Fingerprint {
  /// `exchanges` is empty if blocks are equal.
  Fingerprint(const Record& record, std::span<const Exchange> exchanges, int rank, int size);
  Fingerprint() = default;

  std::uint64_t chain = 0;
  // Weighted sums of sizes and type hashes. Sends add and receives subtract, so matching calls total 0.
  std::uint64_t bytes = 0;
  std::uint64_t flavours = 0;
  std::uint32_t open_types = 0;  ///< ranks with a type that matches anything
  std::uint32_t hands = 0;       ///< a count that the binding sums along, for its own use

  /// Whether this sum of `voters` fingerprints shows that all ranks have made the call whose fingerprint is `own`.
  bool confirms(const Fingerprint& own, int voters) const {
    return chain == own.chain * voters && bytes == 0 && (flavours == 0 || open_types > 0);
  }

  static constexpr int words = 4;
};

static_assert(sizeof(Fingerprint) == Fingerprint::words * sizeof(std::uint64_t));

/// Factors that add up to 0 over a communicator, so that a value which all members share cancels out.
constexpr std::uint64_t counterweight(bool is_first, int size) { return is_first ? 1 - size : 1; }

inline Fingerprint::Fingerprint(const Record& record, std::span<const Exchange> exchanges, int rank, int size)
    : chain(record.chain),
      flavours(counterweight(rank == 0, size) * scramble(record.flavour())),
      open_types(record.flavour() == 0 && record.block().bytes > 0) {
  for (std::size_t peer = 0; peer < exchanges.size(); ++peer) {
    const auto& [to, from] = exchanges[peer];
    const std::uint64_t outward = scramble(peer << 32 | rank) | 1;
    const std::uint64_t inward = scramble(static_cast<std::uint64_t>(rank) << 32 | peer) | 1;
    bytes += outward * to.bytes - inward * from.bytes;
    flavours += outward * to.flavour - inward * from.flavour;
    open_types |= to.is_open() || from.is_open();
  }
}

/// A rank's latest call on one communicator, and the calls that created (`maker`) and freed (`ender`) the communicator.
struct Position {
  Record last;
  Site maker;  ///< its address is 0 for a predefined communicator
  Site ender;  ///< its address is 0 while the rank uses the communicator
};

/// The return addresses above a call's own, and then zeros.
using Callers = std::array<std::uint64_t, 6>;

/// The collective in which a rank has waited for a while.
struct Stall {
  Record awaited;  ///< its `comm` is 0 if there is none
  Callers callers{};
  std::uint64_t is_only_thread = 0;  ///< no other thread can make a call meanwhile
};

}  // namespace tutti::check
