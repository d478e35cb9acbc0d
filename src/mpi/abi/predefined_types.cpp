// The predefined datatypes of one ABI, by the operators that the standard defines on them.

#include "mpi/abi/constant.hpp"

namespace tutti::mpi {
namespace {

using E = Element;
using O = Operator;
using Operators = std::vector<Operator>;

Operators operator|(Operators some, const Operators& more) {
  some.insert(some.end(), more.begin(), more.end());
  return some;
}

struct Row : TypeGroup {
  Row(const Operators& its_operators, const std::vector<Element>& its_elements,
      std::initializer_list<Constant> its_types, Combiner its_combiner = Combiner::named)
      : TypeGroup{its_operators, its_elements, handles_of<TypeHandle>(its_types), its_combiner} {}
};

}  // namespace

/// Open MPI's mpi.h names Fortran's optional types only if its compiler had them, and MPICH's makes them null.
std::vector<TypeGroup> describe_predefined_types() {
  const Operators arithmetic = {O::sum, O::prod};
  const Operators ordering = {O::min, O::max};
  const Operators logical = {O::land, O::lor, O::lxor};
  const Operators bitwise = {O::band, O::bor, O::bxor};
  const Operators locating = {O::minloc, O::maxloc};
  const std::vector signed_integers = {E::i8, E::i16, E::i32, E::i64, E::i128};
  const std::vector unsigned_integers = {E::u8, E::u16, E::u32, E::u64};
  const std::vector<Row> rows = {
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
       Combiner::f90_integer},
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
      // A 16-byte type from MPI_Type_create_f90_real could be either wide format, so it stays with the MPI.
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
       Combiner::f90_real},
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
       Combiner::f90_complex},
      {arithmetic, {E::complex_long_double}, {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
#ifdef MPI_REAL16
      {arithmetic | ordering, {E::f128}, {MPI_REAL16}},
#endif
#ifdef MPI_COMPLEX32
      {arithmetic, {E::complex_f128}, {MPI_COMPLEX32}},
#endif
#ifdef OPEN_MPI
      // Looked up by name, so that a binding built for one version finds the types of a later one.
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
  return {rows.begin(), rows.end()};
}

}  // namespace tutti::mpi
