// Reduction operators, each with inputs for it and a plain implementation that says what MPI must return.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "mpi/support/buffer.hpp"

namespace tutti::mpi_test {

/// The functions work on packed elements.
struct Operation {
  std::string name;
  MPI_Datatype type;
  MPI_Op op;
  std::function<Bytes(int rank, std::uint64_t seed, std::size_t count)> input;
  std::function<void(const Bytes& left, Bytes& right)> combine;  ///< right = left op right
  std::function<void(Bytes&)> normalize = [](Bytes&) {};         ///< clears bits that are no part of the value
};

/// MPI_SUM on MPI_INT.
Operation sum_of_ints();

/// A user operator that does not commute. Each int of `layout` is a 2 x 2 matrix of bytes, multiplied modulo 256.
Operation matrix_product(MPI_Datatype layout, bool large_count = false);

/// Multiplies such matrices, for user operators that find them in their own way.
void multiply_matrices(const unsigned char* left, unsigned char* right, std::size_t bytes);

enum class Format { signed_integer, unsigned_integer, logical, ieee, long_double };

/// A number's representation in memory.
struct Scalar {
  Format format;
  std::size_t bytes;

  /// Rounds to the nearest, and on a tie to the even.
  void store(long double value, unsigned char* to) const;
  long double load(const unsigned char* from) const;
  bool is_floating() const { return format == Format::ieee || format == Format::long_double; }
};

/// The groups of types by which the standard says where an operator applies.
enum class Group { c_integer, other_integer, floating, complex, logical, byte, pair };

struct PredefinedType {
  std::string name;
  MPI_Datatype type;
  Group group;
  Scalar value;
  Scalar index;  ///< a pair's second member, or the imaginary part
};

/// Every type of this host to which a predefined operator applies.
const std::vector<PredefinedType>& predefined_types();

/// The predefined operators that apply to the type.
std::vector<MPI_Op> operators_for(const PredefinedType& type);

/// The inputs make integers overflow and pairs tie. Floating-point results are exact in any order.
Operation predefined_operation(const PredefinedType& type, MPI_Op op);

}  // namespace tutti::mpi_test
