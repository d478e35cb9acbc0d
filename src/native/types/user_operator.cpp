#include "native/types/user_operator.hpp"

#include <algorithm>
#include <cstdlib>

namespace tutti::mpi {
namespace {

/// Both arrays of a batch stay in the nearest cache.
constexpr std::size_t batch_bytes = 8 * kib;

}  // namespace

void NativeOperator::bind(OpHandle op, TypeHandle handle, const Datatype& type) {
  op_ = op;
  handle_ = handle;
  type_ = &type;
  // Elements that interleave or run backwards go one at a time.
  const bool ascends = type.extent >= type.true_extent && type.extent > 0;
  batch_ = ascends ? std::max<std::size_t>(batch_bytes / type.extent, 1) : 1;

  // An operator may assign whole structures, so their padding must be there too. The origin is aligned like any array.
  const std::size_t padding = std::min<std::size_t>(std::abs(type.extent), batch_bytes);
  const std::size_t margin = round_up(padding, line_bytes) + line_bytes;
  const std::size_t array_bytes = round_up((batch_ - 1) * type.extent + type.true_extent, line_bytes) + 2 * margin;
  if (scratch_bytes_ < 2 * array_bytes) {
    scratch_.reset(new std::byte[2 * array_bytes]);  // NOLINT(modernize-make-unique): gaps must stay untouched
    scratch_bytes_ = 2 * array_bytes;
  }
  const auto origin = reinterpret_cast<std::uintptr_t>(shifted(scratch_.get(), margin - type.true_lower_bound));
  operand_ = reinterpret_cast<std::byte*>(round_down(origin, line_bytes));
  total_ = shifted(operand_, array_bytes);
}

bool NativeOperator::commutes() const {
  int answer = 0;
  native.Op_commutative(op_, &answer);
  return answer != 0;
}

void NativeOperator::apply(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) {
  for (std::size_t done = 0; done < elements; done += batch_) {
    const std::size_t count = std::min(batch_, elements - done);
    const std::size_t position = done * type_->bytes;
    const Buffer operand = type_->buffer(operand_, count);
    const Buffer total = type_->buffer(total_, count);
    // MPI_Reduce_local puts its operand on the left, so rank order means starting from the last input.
    total.write(0, shifted(inputs[input_count - 1], position), total.bytes);
    for (std::size_t i = input_count - 1; i-- > 0;) {
      operand.write(0, shifted(inputs[i], position), operand.bytes);
      native.Reduce_local(operand_, total_, static_cast<int>(count), handle_, op_);
    }
    total.read(0, shifted(out, position), total.bytes);
  }
}

}  // namespace tutti::mpi
