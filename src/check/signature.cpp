#include "check/signature.hpp"

#include <algorithm>
#include <vector>

namespace tutti::check {
namespace {

constexpr std::uint64_t prime = (std::uint64_t{1} << 61) - 1;
constexpr std::uint64_t base = 0x1b873593cc9e2d51U;

std::uint64_t times(std::uint64_t a, std::uint64_t b) { return static_cast<unsigned __int128>(a) * b % prime; }

std::uint64_t power(std::uint64_t value, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (; exponent > 0; exponent /= 2, value = times(value, value)) {
    if (exponent % 2 == 1) result = times(result, value);
  }
  return result;
}

enum class Kind : std::uint8_t { open, byte, character, integer, natural, real, complex, logical };

struct Basic {
  std::string name;
  Kind kind;
  bool has_index;  ///< an int follows, as in MPI_FLOAT_INT
  bool is_pair;
};

/// The predefined datatypes, indexed by Signature::basic. The first two entries stand for no type and for mixed types.
const std::vector<Basic>& basics() {
  static const auto& table = *[] {
    auto* made = new std::vector<Basic>(Signature::mixed + 1);
    const auto add = [&](Kind kind, std::string_view names) {
      for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
        end = std::min(names.find(' ', start), names.size());
        const std::string_view name = names.substr(start, end - start);
        made->push_back({"MPI_" + std::string(name), kind, name.ends_with("_INT") && name != "LONG_LONG_INT",
                         name.starts_with('2')});
      }
    };
    add(Kind::open, "PACKED");
    add(Kind::byte, "BYTE");
    add(Kind::character, "CHAR WCHAR CHARACTER");
    add(Kind::integer,
        "SIGNED_CHAR SHORT INT LONG LONG_LONG LONG_LONG_INT INT8_T INT16_T INT32_T INT64_T AINT OFFSET COUNT INTEGER "
        "INTEGER1 INTEGER2 INTEGER4 INTEGER8 INTEGER16 2INT 2INTEGER SHORT_INT LONG_INT");
    add(Kind::natural,
        "UNSIGNED_CHAR UNSIGNED_SHORT UNSIGNED UNSIGNED_LONG UNSIGNED_LONG_LONG UINT8_T UINT16_T UINT32_T UINT64_T");
    add(Kind::real,
        "FLOAT DOUBLE LONG_DOUBLE REAL DOUBLE_PRECISION REAL2 REAL4 REAL8 REAL16 2REAL 2DOUBLE_PRECISION FLOAT_INT "
        "DOUBLE_INT LONG_DOUBLE_INT");
    add(Kind::complex,
        "C_COMPLEX C_FLOAT_COMPLEX C_DOUBLE_COMPLEX C_LONG_DOUBLE_COMPLEX CXX_FLOAT_COMPLEX CXX_DOUBLE_COMPLEX "
        "CXX_LONG_DOUBLE_COMPLEX COMPLEX DOUBLE_COMPLEX COMPLEX8 COMPLEX16 COMPLEX32");
    add(Kind::logical, "C_BOOL CXX_BOOL LOGICAL LOGICAL1 LOGICAL2 LOGICAL4 LOGICAL8");
    return made;
  }();
  return table;
}

Signature scalar(Kind kind, std::size_t bytes) {
  return {kind == Kind::open ? Signature::anything : combine(scramble(static_cast<int>(kind)), bytes) % prime};
}

}  // namespace

Signature predefined_signature(std::string_view name, std::size_t bytes) {
  const auto found = std::find_if(basics().begin() + Signature::mixed + 1, basics().end(),
                                  [&](const Basic& basic) { return basic.name == name; });
  if (found == basics().end() || bytes == 0) return {};
  const std::size_t value_bytes = found->has_index ? bytes - sizeof(int) : found->is_pair ? bytes / 2 : bytes;
  Concatenation whole;
  whole.add(scalar(found->kind, value_bytes), value_bytes);
  if (found->has_index) whole.add(scalar(Kind::integer, sizeof(int)), sizeof(int));
  return {whole.result().flavour, static_cast<std::uint8_t>(found - basics().begin()),
          static_cast<std::uint8_t>(bytes)};
}

bool is_uniform(const Signature& signature) {
  return signature.basic != Signature::mixed && !basics()[signature.basic].has_index;
}

std::uint8_t real_bytes_of(const Signature& signature) {
  for (const std::uint8_t bytes : {4, 8}) {
    if (signature.flavour == predefined_signature("MPI_REAL", bytes).flavour ||
        signature.flavour == predefined_signature("MPI_COMPLEX", 2 * bytes).flavour)
      return bytes;
  }
  return 0;
}

void Concatenation::add(const Signature& part, std::uint64_t bytes) {
  if (bytes == 0) return;
  const std::uint64_t shift = power(base, bytes);
  hash_ = (times(hash_, shift) + times(part.flavour, shift - 1)) % prime;
  is_open_ |= part.flavour == Signature::anything;
  has_one_flavour_ &= bytes_ == 0 || part.flavour == last_.flavour;
  is_mixed_ |= bytes_ > 0 && part.basic != last_.basic;
  bytes_ += bytes;
  last_ = part;
}

Signature Concatenation::result() const {
  Signature whole = is_mixed_ ? Signature{} : last_;
  whole.flavour = is_open_ ? Signature::anything : last_.flavour;
  // The division is slow, and would give a single flavour back.
  if (!is_open_ && !has_one_flavour_) whole.flavour = times(hash_, power(power(base, bytes_) - 1, prime - 2));
  return whole;
}

std::string Amount::text() const {
  if (bytes == 0) return "no data";
  if (basic == Signature::mixed) return std::to_string(bytes) + " bytes of mixed types";
  return std::to_string(bytes / element_bytes) + " x " + basics()[basic].name;
}

}  // namespace tutti::check
