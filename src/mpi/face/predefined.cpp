#include "mpi/face/predefined.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <initializer_list>
#include <vector>

#include "base/arithmetic.hpp"

namespace tutti::mpi {
namespace {

using E = Element;
using O = Operator;

constexpr unsigned set_of(std::initializer_list<Operator> operators) {
  unsigned bits = 0;
  for (const Operator op : operators) bits |= 1U << static_cast<unsigned>(op);
  return bits;
}

constexpr unsigned arithmetic = set_of({O::sum, O::prod});
constexpr unsigned ordering = set_of({O::min, O::max});
constexpr unsigned logical = set_of({O::land, O::lor, O::lxor});
constexpr unsigned bitwise = set_of({O::band, O::bor, O::bxor});
constexpr unsigned locating = set_of({O::minloc, O::maxloc});

/// Types that take the same operators. Among the group's elements, a type's size picks its own.
struct Group {
  unsigned operators;
  std::vector<Element> elements;
  std::vector<MPI_Datatype> types;
  int combiner = MPI_COMBINER_NAMED;  ///< unnamed types made this way belong here too
};

/// Open MPI's mpi.h names Fortran's optional types only if its compiler had them, and MPICH's makes them null.
std::vector<Group> make_groups() {
  const std::vector signed_integers = {E::i8, E::i16, E::i32, E::i64, E::i128};
  const std::vector unsigned_integers = {E::u8, E::u16, E::u32, E::u64};
  return {
      {arithmetic | ordering | logical | bitwise,
       signed_integers,
       {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T, MPI_INT32_T,
        MPI_INT64_T}},
      {arithmetic | ordering | logical | bitwise,
       unsigned_integers,
       {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T,
        MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}},
      {arithmetic | ordering | bitwise,
       signed_integers,
       {
           MPI_AINT,
           MPI_OFFSET,
           MPI_COUNT,
           MPI_INTEGER,
#ifdef MPI_INTEGER8
           MPI_INTEGER1,
           MPI_INTEGER2,
           MPI_INTEGER4,
           MPI_INTEGER8,
#endif
#ifdef MPI_INTEGER16
           MPI_INTEGER16,
#endif
       },
       MPI_COMBINER_F90_INTEGER},
      {logical,
       unsigned_integers,
       {
           MPI_C_BOOL,
           MPI_CXX_BOOL,
           MPI_LOGICAL,
#ifdef MPI_LOGICAL8
           MPI_LOGICAL1,
           MPI_LOGICAL2,
           MPI_LOGICAL4,
           MPI_LOGICAL8,
#endif
       }},
      {bitwise, {E::u8}, {MPI_BYTE}},
      // A 16-byte type from MPI_Type_create_f90_real could be either wide format, so it stays with the host.
      {arithmetic | ordering,
       {E::f32, E::f64},
       {
           MPI_FLOAT,
           MPI_DOUBLE,
           MPI_REAL,
           MPI_DOUBLE_PRECISION,
#ifdef MPI_REAL8
           MPI_REAL4,
           MPI_REAL8,
#endif
       },
       MPI_COMBINER_F90_REAL},
      {arithmetic | ordering, {E::long_double}, {MPI_LONG_DOUBLE}},
      {arithmetic,
       {E::complex_f32, E::complex_f64},
       {
           MPI_C_FLOAT_COMPLEX,
           MPI_C_DOUBLE_COMPLEX,
           MPI_CXX_FLOAT_COMPLEX,
           MPI_CXX_DOUBLE_COMPLEX,
           MPI_COMPLEX,
           MPI_DOUBLE_COMPLEX,
#ifdef MPI_COMPLEX16
           MPI_COMPLEX8,
           MPI_COMPLEX16,
#endif
       },
       MPI_COMBINER_F90_COMPLEX},
      {arithmetic, {E::complex_long_double}, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
#ifdef MPI_REAL16
      {arithmetic | ordering, {E::f128}, {MPI_REAL16}},
#endif
#ifdef MPI_COMPLEX32
      {arithmetic, {E::complex_f128}, {MPI_COMPLEX32}},
#endif
#ifdef OPEN_MPI
      // Looked up by name, so that a face built for one version finds the types of a later one.
      {arithmetic | ordering,
       {E::f16},
       {OMPI_PREDEFINED_GLOBAL(MPI_Datatype, ompi_mpi_short_float),
        OMPI_PREDEFINED_GLOBAL(MPI_Datatype, ompi_mpi_real2)}},
#elif defined(TUTTI_STANDARD_ABI)
      {arithmetic | ordering, {E::f16}, {MPI_REAL2}},
#else
      // By the family's fixed numbers, for the same reason: MPIX_C_FLOAT16, MPI_REAL2, MPIX_BFLOAT16, MPI_LOGICAL1
      // to 8.
      {arithmetic | ordering, {E::f16}, {0x4c000246, 0x4c000226}},
      {arithmetic | ordering, {E::bf16}, {0x4c00024c}},
      {logical, unsigned_integers, {0x4c000147, 0x4c000248, 0x4c000449, 0x4c00084a}},
#endif
      {locating, {E::i16_i32, E::i32_i32, E::i64_i32}, {MPI_SHORT_INT, MPI_2INT, MPI_LONG_INT, MPI_2INTEGER}},
      {locating, {E::f32_i32, E::f64_i32, E::long_double_i32}, {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT}},
      {locating, {E::f32_f32, E::f64_f64}, {MPI_2REAL, MPI_2DOUBLE_PRECISION}},
  };
}

/// Whether the MPI's logical reductions on this type give -1 for true, as the compilers of Intel and NVIDIA want it.
bool has_negative_true(MPI_Datatype type, std::size_t bytes) {
  static_assert(std::endian::native == std::endian::little);
  const std::uint64_t one = 1;
  std::uint64_t result = 1;
  return type != MPI_C_BOOL && type != MPI_CXX_BOOL && bytes <= sizeof result &&
         host.Reduce_local(&one, &result, 1, type, MPI_LOR) == MPI_SUCCESS && result != 1;
}

template <class Logical, class Combine>
void reduce_to_negative_true(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) {
  for (std::size_t at = 0; at < elements * sizeof(Logical); at += sizeof(Logical)) {
    const auto is_true = [&](std::size_t input) {
      Logical value = 0;
      std::memcpy(&value, shifted(inputs[input], at), sizeof value);
      return value != 0;
    };
    bool total = is_true(0);
    for (std::size_t input = 1; input < input_count; ++input) total = Combine()(total, is_true(input));
    std::memset(shifted(out, at), total ? -1 : 0, sizeof(Logical));
  }
}

template <class Logical>
void use_negative_true(Kernels& kernels, std::size_t bytes) {
  if (bytes != sizeof(Logical)) return;
  kernels[static_cast<std::size_t>(O::land)] = reduce_to_negative_true<Logical, std::logical_and<>>;
  kernels[static_cast<std::size_t>(O::lor)] = reduce_to_negative_true<Logical, std::logical_or<>>;
  kernels[static_cast<std::size_t>(O::lxor)] = reduce_to_negative_true<Logical, std::not_equal_to<>>;
}

}  // namespace

Predefined::Predefined(Simd simd)
    : simd_(simd), operators_{MPI_SUM, MPI_PROD, MPI_MIN,    MPI_MAX,    MPI_LAND,    MPI_LOR,   MPI_LXOR,   MPI_BAND,
                              MPI_BOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP, MPI_OP_NULL} {}

Arithmetic Predefined::arithmetic_of(MPI_Datatype type, int combiner, std::size_t bytes) const {
  static const std::vector<Group> groups = make_groups();
  Arithmetic found;
  for (const Group& group : groups) {
    const bool belongs = combiner == MPI_COMBINER_NAMED
                             ? std::find(group.types.begin(), group.types.end(), type) != group.types.end()
                             : combiner == group.combiner;
    for (const Element element : group.elements) {
      if (!belongs || element_bytes(element) != bytes) continue;
      found.element = element;
      for (std::size_t op = 0; op < operator_count; ++op) {
        if ((group.operators >> op & 1U) != 0)
          found.kernels[op] = find_reduce_kernel(static_cast<Operator>(op), element, simd_);
      }
      found.has_negative_true = group.operators == logical && has_negative_true(type, bytes);
    }
  }
  if (found.has_negative_true) {
    use_negative_true<std::int8_t>(found.kernels, bytes);
    use_negative_true<std::int16_t>(found.kernels, bytes);
    use_negative_true<std::int32_t>(found.kernels, bytes);
    use_negative_true<std::int64_t>(found.kernels, bytes);
  }
  return found;
}

}  // namespace tutti::mpi
