#include <cmath>
#include <cstring>

#include "mpi/support/operations.hpp"

namespace tutti::mpi_test {
namespace {

std::string name_of_operator(MPI_Op op) {
  const std::pair<MPI_Op, const char*> names[] = {
      {MPI_SUM, "MPI_SUM"},   {MPI_PROD, "MPI_PROD"}, {MPI_MIN, "MPI_MIN"},       {MPI_MAX, "MPI_MAX"},
      {MPI_LAND, "MPI_LAND"}, {MPI_LOR, "MPI_LOR"},   {MPI_LXOR, "MPI_LXOR"},     {MPI_BAND, "MPI_BAND"},
      {MPI_BOR, "MPI_BOR"},   {MPI_BXOR, "MPI_BXOR"}, {MPI_MINLOC, "MPI_MINLOC"}, {MPI_MAXLOC, "MPI_MAXLOC"}};
  for (const auto& [handle, name] : names) {
    if (handle == op) return name;
  }
  return "an unknown operator";
}

/// From -3 to 3, but not 0.
int small_number(std::uint64_t random) { return static_cast<int>(random % 3 + 1) * ((random & 64) != 0 ? -1 : 1); }

void make_element(const PredefinedType& type, MPI_Op op, std::uint64_t random, unsigned char* to) {
  const Scalar& value = type.value;
  const bool coin = (random >> 40 & 1) != 0;
  if (type.group == Group::pair) {
    value.store(static_cast<int>(random % 3) - 1, to);
    // The lowest index is not always the lowest rank's.
    type.index.store(static_cast<int>(random >> 32 & 0xfffff) - 1000, to + value.bytes);
  } else if (value.is_floating()) {
    value.store(small_number(random), to);
    if (type.group == Group::complex) value.store(small_number(random >> 20), to + value.bytes);
  } else if (type.group == Group::logical) {
    value.store(coin ? 1 : 0, to);
  } else if (op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR) {
    // True is any one bit, so that a bitwise operator gives another answer.
    const std::uint64_t bits = coin ? std::uint64_t{1} << random % (8 * value.bytes) : 0;
    std::memcpy(to, &bits, value.bytes);
  } else {
    std::memcpy(to, &random, value.bytes);
  }
}

std::uint64_t combine_bits(MPI_Op op, std::uint64_t a, std::uint64_t b) {
  if (op == MPI_SUM) return a + b;
  if (op == MPI_PROD) return a * b;
  if (op == MPI_BAND) return a & b;
  if (op == MPI_BOR) return a | b;
  if (op == MPI_BXOR) return a ^ b;
  if (op == MPI_LAND) return a != 0 && b != 0 ? 1 : 0;
  if (op == MPI_LOR) return a != 0 || b != 0 ? 1 : 0;
  return (a != 0) != (b != 0) ? 1 : 0;
}

void combine_elements(const PredefinedType& type, MPI_Op op, const unsigned char* left, unsigned char* right) {
  const Scalar& value = type.value;
  const long double a = value.load(left);
  const long double b = value.load(right);
  const bool has_second = type.index.bytes > 0;
  const long double a_second = has_second ? type.index.load(left + value.bytes) : 0;
  const long double b_second = has_second ? type.index.load(right + value.bytes) : 0;
  if (op == MPI_MIN || op == MPI_MAX || type.group == Group::pair) {
    const bool is_better = op == MPI_MIN || op == MPI_MINLOC ? a < b : a > b;
    if (is_better || std::isnan(a) || (a == b && a_second < b_second))
      std::memcpy(right, left, value.bytes + type.index.bytes);
  } else if (value.is_floating()) {
    value.store(op == MPI_SUM ? a + b : a * b - a_second * b_second, right);
    if (has_second) value.store(op == MPI_SUM ? a_second + b_second : a * b_second + a_second * b, right + value.bytes);
  } else {
    std::uint64_t a_bits = 0;
    std::uint64_t b_bits = 0;
    std::memcpy(&a_bits, left, value.bytes);
    std::memcpy(&b_bits, right, value.bytes);
    const std::uint64_t bits = combine_bits(op, a_bits, b_bits);
    std::memcpy(right, &bits, value.bytes);
  }
}

/// Drops padding, the sign of zero and the payload of NaN.
void normalize_number(const Scalar& scalar, unsigned char* at) {
  if (!scalar.is_floating()) return;
  const long double value = scalar.load(at);
  if (std::isnan(value)) {
    scalar.store(NAN, at);
  } else if (value == 0 || scalar.format == Format::long_double) {
    scalar.store(value == 0 ? 0 : value, at);
  }
}

}  // namespace

std::vector<MPI_Op> operators_for(const PredefinedType& type) {
  switch (type.group) {
    case Group::c_integer:
      return {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
    case Group::other_integer:
      return {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR};
    case Group::floating:
      return {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};
    case Group::complex:
      return {MPI_SUM, MPI_PROD};
    case Group::logical:
      return {MPI_LAND, MPI_LOR, MPI_LXOR};
    case Group::byte:
      return {MPI_BAND, MPI_BOR, MPI_BXOR};
    case Group::pair:
      return {MPI_MINLOC, MPI_MAXLOC};
  }
  return {};
}

Operation predefined_operation(const PredefinedType& type, MPI_Op op) {
  const std::size_t step = type.value.bytes + type.index.bytes;
  const auto input = [=](int rank, std::uint64_t seed, std::size_t count) {
    Bytes bytes(count * step);
    for (std::size_t i = 0; i < count; ++i) make_element(type, op, mix(mix(seed, rank), i), &bytes[i * step]);
    return bytes;
  };
  const auto combine = [=](const Bytes& left, Bytes& right) {
    for (std::size_t at = 0; at < right.size(); at += step) combine_elements(type, op, &left[at], &right[at]);
  };
  const auto normalize = [=](Bytes& bytes) {
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      normalize_number(type.value, &bytes[at]);
      if (type.index.bytes > 0) normalize_number(type.index, &bytes[at + type.value.bytes]);
    }
  };
  return {name_of_operator(op) + " on " + type.name, type.type, op, input, combine, normalize};
}

}  // namespace tutti::mpi_test
