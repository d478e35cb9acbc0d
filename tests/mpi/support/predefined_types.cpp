#include <cfloat>
#include <cmath>
#include <cstring>

#include "mpi/support/operations.hpp"

namespace tutti::mpi_test {
namespace {

#if LDBL_MANT_DIG == 113
using Quad = long double;
#else
using Quad = __float128;
#endif

template <class T>
void store_as(long double value, unsigned char* to) {
  const auto converted = static_cast<T>(value);
  std::memcpy(to, &converted, sizeof converted);
}

template <class T>
long double load_as(const unsigned char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return static_cast<long double>(value);
}

/// IEEE binary16, for zero, NaN and the normal range.
unsigned encode_half(long double value) {
  if (std::isnan(value)) return 0x7e00;
  if (value == 0) return 0;
  const int exponent = std::ilogb(value);
  // A significand that rounds up to 2048 carries into the exponent.
  const auto significand = static_cast<unsigned>(std::rint(std::scalbn(std::fabs(value), 10 - exponent)));
  return (value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + significand;
}

long double decode_half(unsigned bits) {
  const int exponent = static_cast<int>(bits >> 10) & 31;
  const unsigned fraction = bits & 1023;
  if (exponent == 31) return fraction == 0 ? INFINITY : NAN;
  const double magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

struct Entry {
  const char* name;
  MPI_Datatype type;
};

#define TYPE(name) \
  Entry { #name, name }

class TypeTable {
 public:
  /// Leaves out the optional types that this host lacks.
  void add(Group group, Format format, std::initializer_list<Entry> entries, Scalar index = {}) {
    for (const auto& [name, type] : entries) {
      if (type == MPI_DATATYPE_NULL || bytes_in(type) == 0) continue;
      const bool has_twins = (group == Group::complex || group == Group::pair) && index.bytes == 0;
      const Scalar value{format, has_twins ? bytes_in(type) / 2 : bytes_in(type) - index.bytes};
      rows.push_back({name, type, group, value, has_twins ? value : index});
    }
  }

  std::vector<PredefinedType> rows;
};

void add_c_types(TypeTable& table) {
  table.add(Group::c_integer, Format::signed_integer,
            {TYPE(MPI_SIGNED_CHAR), TYPE(MPI_SHORT), TYPE(MPI_INT), TYPE(MPI_LONG), TYPE(MPI_LONG_LONG),
             TYPE(MPI_INT8_T), TYPE(MPI_INT16_T), TYPE(MPI_INT32_T), TYPE(MPI_INT64_T)});
  table.add(
      Group::c_integer, Format::unsigned_integer,
      {TYPE(MPI_UNSIGNED_CHAR), TYPE(MPI_UNSIGNED_SHORT), TYPE(MPI_UNSIGNED), TYPE(MPI_UNSIGNED_LONG),
       TYPE(MPI_UNSIGNED_LONG_LONG), TYPE(MPI_UINT8_T), TYPE(MPI_UINT16_T), TYPE(MPI_UINT32_T), TYPE(MPI_UINT64_T)});
  table.add(Group::other_integer, Format::signed_integer, {TYPE(MPI_AINT), TYPE(MPI_OFFSET), TYPE(MPI_COUNT)});
  table.add(Group::byte, Format::unsigned_integer, {TYPE(MPI_BYTE)});
  table.add(Group::logical, Format::logical, {TYPE(MPI_C_BOOL), TYPE(MPI_CXX_BOOL)});
  table.add(Group::floating, Format::ieee, {TYPE(MPI_FLOAT), TYPE(MPI_DOUBLE)});
#if defined(MPIX_C_FLOAT16) && !defined(MPI_ABI)
  table.add(Group::floating, Format::ieee, {TYPE(MPIX_C_FLOAT16)});
#endif
  table.add(Group::floating, Format::long_double, {TYPE(MPI_LONG_DOUBLE)});
  table.add(Group::complex, Format::ieee,
            {TYPE(MPI_C_FLOAT_COMPLEX), TYPE(MPI_C_DOUBLE_COMPLEX), TYPE(MPI_CXX_FLOAT_COMPLEX),
             TYPE(MPI_CXX_DOUBLE_COMPLEX)});
  table.add(Group::complex, Format::long_double, {TYPE(MPI_C_LONG_DOUBLE_COMPLEX), TYPE(MPI_CXX_LONG_DOUBLE_COMPLEX)});
  const Scalar index{Format::signed_integer, sizeof(int)};
  table.add(Group::pair, Format::signed_integer, {TYPE(MPI_SHORT_INT), TYPE(MPI_2INT), TYPE(MPI_LONG_INT)}, index);
  table.add(Group::pair, Format::ieee, {TYPE(MPI_FLOAT_INT), TYPE(MPI_DOUBLE_INT)}, index);
  table.add(Group::pair, Format::long_double, {TYPE(MPI_LONG_DOUBLE_INT)}, index);
}

void add_fortran_types(TypeTable& table) {
  table.add(Group::other_integer, Format::signed_integer,
            {TYPE(MPI_INTEGER), TYPE(MPI_INTEGER1), TYPE(MPI_INTEGER2), TYPE(MPI_INTEGER4), TYPE(MPI_INTEGER8)});
  table.add(Group::logical, Format::logical, {TYPE(MPI_LOGICAL)});
#ifdef MPI_LOGICAL8
  table.add(Group::logical, Format::logical,
            {TYPE(MPI_LOGICAL1), TYPE(MPI_LOGICAL2), TYPE(MPI_LOGICAL4), TYPE(MPI_LOGICAL8)});
#endif
  table.add(Group::floating, Format::ieee,
            {TYPE(MPI_REAL), TYPE(MPI_DOUBLE_PRECISION), TYPE(MPI_REAL4), TYPE(MPI_REAL8)});
  table.add(Group::complex, Format::ieee,
            {TYPE(MPI_COMPLEX), TYPE(MPI_DOUBLE_COMPLEX), TYPE(MPI_COMPLEX8), TYPE(MPI_COMPLEX16)});
#ifdef MPI_REAL16
  table.add(Group::floating, Format::ieee, {TYPE(MPI_REAL16)});
  table.add(Group::complex, Format::ieee, {TYPE(MPI_COMPLEX32)});
#endif
  table.add(Group::pair, Format::signed_integer, {TYPE(MPI_2INTEGER)});
  table.add(Group::pair, Format::ieee, {TYPE(MPI_2REAL), TYPE(MPI_2DOUBLE_PRECISION)});
}

/// The standard counts the types for Fortran's selected kinds as predefined.
void add_selected_kinds(TypeTable& table) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  for (const int range : {2, 9, 18}) {
    MPI_Type_create_f90_integer(range, &type);
    table.add(Group::other_integer, Format::signed_integer, {{"an F90 integer", type}});
  }
  for (const int precision : {6, 15}) {
    MPI_Type_create_f90_real(precision, MPI_UNDEFINED, &type);
    table.add(Group::floating, Format::ieee, {{"an F90 real", type}});
    MPI_Type_create_f90_complex(precision, MPI_UNDEFINED, &type);
    table.add(Group::complex, Format::ieee, {{"an F90 complex", type}});
  }
}

}  // namespace

// Integers are little-endian, as on every machine that Tutti supports.
void Scalar::store(long double value, unsigned char* to) const {
  if (format == Format::long_double) {
    // The x87 format leaves six bytes unused.
    std::memset(to, 0, bytes);
    std::memcpy(to, &value, LDBL_MANT_DIG == 64 ? 10 : bytes);
  } else if (format != Format::ieee) {
    const auto integer = static_cast<std::int64_t>(value);
    std::memcpy(to, &integer, bytes);
  } else if (bytes == 2) {
    store_as<std::uint16_t>(encode_half(value), to);
  } else {
    (bytes == 4 ? store_as<float> : bytes == 8 ? store_as<double> : store_as<Quad>)(value, to);
  }
}

long double Scalar::load(const unsigned char* from) const {
  if (format == Format::long_double) return load_as<long double>(from);
  if (format == Format::ieee) {
    if (bytes == 2) return decode_half(from[0] | from[1] << 8);
    return (bytes == 4 ? load_as<float> : bytes == 8 ? load_as<double> : load_as<Quad>)(from);
  }
  const bool is_negative = format == Format::signed_integer && from[bytes - 1] >= 0x80;
  std::uint64_t bits = is_negative ? ~std::uint64_t{0} : 0;
  std::memcpy(&bits, from, bytes);
  return is_negative ? static_cast<long double>(static_cast<std::int64_t>(bits)) : static_cast<long double>(bits);
}

const std::vector<PredefinedType>& predefined_types() {
  static const std::vector<PredefinedType> types = [] {
    TypeTable table;
    add_c_types(table);
    add_fortran_types(table);
    add_selected_kinds(table);
    return table.rows;
  }();
  return types;
}

}  // namespace tutti::mpi_test
