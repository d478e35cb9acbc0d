#pragma once

#include <memory>

#include "coll/call.hpp"
#include "native/types/datatypes.hpp"

namespace tutti::mpi {

/// Applies an operator from MPI_Op_create, in whatever language it was written, through MPI_Reduce_local. The engine
/// holds packed elements, so they are first laid out as the datatype says.
class NativeOperator final : public UserOperator {
 public:
  /// Prepares for one call. It allocates only if this type needs more scratch space than all before it.
  void bind(OpHandle op, TypeHandle handle, const Datatype& type);

  void apply(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) override;
  bool commutes() const override;

 private:
  OpHandle op_{};
  TypeHandle handle_{};
  const Datatype* type_ = nullptr;
  std::size_t batch_ = 0;  ///< elements per call of the operator
  std::unique_ptr<std::byte[]> scratch_;
  std::size_t scratch_bytes_ = 0;
  std::byte* operand_ = nullptr;  ///< the origins of two arrays in the scratch space
  std::byte* total_ = nullptr;
};

}  // namespace tutti::mpi
