#include "mpi/support/operations.hpp"

#include <cstring>

namespace tutti::mpi_test {
namespace {

/// The user function. It finds the matrices through the datatype that it is given, so that must be the caller's.
template <class Count>
void multiply_layouts(void* in, void* in_out, Count* count, MPI_Datatype* type) {
  const int elements = static_cast<int>(*count);
  const Bytes left = pack(in, elements, *type);
  Bytes right = pack(in_out, elements, *type);
  multiply_matrices(left.data(), right.data(), right.size());
  unpack(right, in_out, elements, *type);
}

MPI_Op create_matrix_product([[maybe_unused]] bool large_count) {
  MPI_Op op = MPI_OP_NULL;
#if MPI_VERSION >= 4
  if (large_count) MPI_Op_create_c(multiply_layouts<MPI_Count>, 0, &op);
#endif
  if (op == MPI_OP_NULL) MPI_Op_create(multiply_layouts<int>, 0, &op);
  return op;
}

/// Replaces each 32-bit word of `bytes` with what `change` makes of it and its offset.
template <class Change>
void change_words(Bytes& bytes, Change change) {
  unsigned char* data = bytes.data();
  for (std::size_t at = 0, size = bytes.size(); at < size; at += sizeof(std::uint32_t)) {
    std::uint32_t word = 0;
    std::memcpy(&word, data + at, sizeof word);
    word = change(word, at);
    std::memcpy(data + at, &word, sizeof word);
  }
}

}  // namespace

Operation sum_of_ints() {
  const auto input = [](int rank, std::uint64_t seed, std::size_t count) {
    Bytes bytes = random_bytes(mix(seed, rank), count * sizeof(int));
    change_words(bytes, [](std::uint32_t word, std::size_t) { return word >> 8; });
    return bytes;
  };
  const auto combine = [](const Bytes& left, Bytes& right) {
    change_words(right, [terms = left.data()](std::uint32_t word, std::size_t at) {
      std::uint32_t term = 0;
      std::memcpy(&term, terms + at, sizeof term);
      return term + word;
    });
  };
  return {"MPI_SUM on MPI_INT", MPI_INT, MPI_SUM, input, combine};
}

void multiply_matrices(const unsigned char* left, unsigned char* right, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes; at += 4) {
    for (std::size_t column = at; column < at + 2; ++column) {
      const unsigned char top = right[column];
      const unsigned char bottom = right[column + 2];
      right[column] = left[at] * top + left[at + 1] * bottom;
      right[column + 2] = left[at + 2] * top + left[at + 3] * bottom;
    }
  }
}

Operation matrix_product(MPI_Datatype layout, bool large_count) {
  static MPI_Op plain_op = create_matrix_product(false);
  static MPI_Op large_count_op = create_matrix_product(true);
  const auto input = [element_bytes = bytes_in(layout)](int rank, std::uint64_t seed, std::size_t count) {
    Bytes bytes = random_bytes(mix(seed, rank), count * element_bytes);
    // An odd diagonal and an even corner make the matrix invertible, so a product forgets none of its factors.
    change_words(bytes, [](std::uint32_t word, std::size_t) { return (word | 0x01000001) & ~0x00000100U; });
    return bytes;
  };
  const auto combine = [](const Bytes& left, Bytes& right) {
    multiply_matrices(left.data(), right.data(), right.size());
  };
  return {"a matrix product on " + name_of_type(layout), layout, large_count ? large_count_op : plain_op, input,
          combine};
}

}  // namespace tutti::mpi_test
