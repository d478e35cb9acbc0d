#pragma once

#include <cstdint>
#include <string>

#include "base/error.hpp"
#include "coll/call.hpp"

namespace tutti {

/// What all ranks of a call must agree on: the collective, the root and the operator. Flags and messages carry it, so
/// that a rank never takes data from a peer that has made another call.
class Fingerprint {
 public:
  static constexpr int bits = 26;
  /// The lowest bits are the collective's.
  static constexpr int collective_bits = 5;

  /// The fingerprint of the engine's internal calls, and of neighbourhood collectives.
  constexpr Fingerprint() = default;

  [[gnu::always_inline]] constexpr Fingerprint(Collective collective, const Call& call)
      : value_(index_of(collective) + 1) {
    if (is_reduction(collective)) value_ |= std::uint32_t{call.op} << collective_bits;
    if (has_root(collective)) value_ |= (call.root & root_mask) << root_shift;
  }

  /// From the lowest `bits` of a word.
  static constexpr Fingerprint in(std::uint64_t word) {
    Fingerprint found;
    found.value_ = word & ((1U << bits) - 1);
    return found;
  }

  constexpr std::uint32_t value() const { return value_; }

  /// A number below `classes`. If `classes` is a power of two from 32 on, different collectives never share a number,
  /// and the roots or operators of one collective do only if there are too many.
  std::uint32_t hash(std::uint32_t classes) const;

  /// Such as "Reduce (root 1, MPI_SUM)".
  std::string describe() const;

  friend bool operator==(Fingerprint, Fingerprint) = default;

 private:
  static constexpr int root_shift = collective_bits + 4;
  static constexpr std::uint32_t root_mask = (1U << (bits - root_shift)) - 1;

  std::uint32_t collective_code() const { return value_ % (1U << collective_bits); }
  std::uint32_t op() const { return value_ % (1U << root_shift) >> collective_bits; }
  std::uint32_t root() const { return value_ >> root_shift; }

  std::uint32_t value_ = 0;
};

/// Two ranks have made different calls at the same place in a communicator's order.
class Mismatch : public Error {
 public:
  struct Side {
    int rank;
    Fingerprint call;
  };

  Mismatch(Side own, Side other, bool is_nonblocking);
};

}  // namespace tutti
