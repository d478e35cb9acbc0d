#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// MPI type signatures, in a form that is compared in constant time.
//
// Two signatures of equal length are equal if their endless repetitions are. A signature's **flavour** is its type
// hash, a hash of that repetition: a polynomial hash divided by (base^bytes - 1), which makes it the same for any
// count.

namespace tutti::check {

/// The signature of a datatype, whatever the count.
struct Signature {
  static constexpr std::uint64_t anything = 0;
  static constexpr std::uint8_t mixed = 1;

  std::uint64_t flavour = anything;  ///< the type hash
  std::uint8_t basic = mixed;        ///< the one predefined type that it consists of, for reports
  std::uint8_t element_bytes = 1;    ///< of that type
};

/// Types of one kind and size count as the same, such as MPI_INT and MPI_INT32_T. MPI_PACKED and an unknown name match
/// anything.
Signature predefined_signature(std::string_view name, std::size_t bytes);

/// Whether all its elements are alike, unlike those of MPI_FLOAT_INT.
bool is_uniform(const Signature& signature);

/// 4 or 8 if the signature has only floating-point numbers of that size, real or complex. Otherwise 0.
std::uint8_t real_bytes_of(const Signature& signature);

/// Builds the signature of a derived datatype from its parts, in order.
class Concatenation {
 public:
  void add(const Signature& part, std::uint64_t bytes);
  Signature result() const;

 private:
  Signature last_;
  std::uint64_t hash_ = 0;
  std::uint64_t bytes_ = 0;
  bool is_open_ = false;  ///< a part matches anything
  bool is_mixed_ = false;
  bool has_one_flavour_ = true;
};

/// The size and type signature of what one rank sends to another, or expects from it.
struct Amount {
  Amount() = default;
  Amount(const Signature& of, std::uint64_t total_bytes)
      : bytes(total_bytes),
        flavour(total_bytes == 0 ? 0 : static_cast<std::uint32_t>(of.flavour) | (of.flavour != Signature::anything)),
        basic(of.basic),
        element_bytes(of.element_bytes) {}

  std::uint64_t bytes = 0;
  std::uint32_t flavour = 0;  ///< the type hash; 0 matches any
  std::uint8_t basic = 0;     ///< 0 if the call has no such amount
  std::uint8_t element_bytes = 0;
  std::uint16_t unused = 0;

  explicit operator bool() const { return basic != 0; }
  bool is_open() const { return flavour == 0 && bytes > 0; }
  bool fits(const Amount& other) const {
    return bytes == other.bytes && (flavour == other.flavour || flavour == 0 || other.flavour == 0);
  }

  /// Such as "10 x MPI_INT".
  std::string text() const;
};

/// Spreads the bits of a value.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value *= 0x9e3779b97f4a7c15U;
  return (value ^ value >> 29) * 0xbf58476d1ce4e5b9U;
}

constexpr std::uint64_t combine(std::uint64_t hash, std::uint64_t value) {
  return scramble((hash ^ hash >> 32) + value + 1);
}

}  // namespace tutti::check
