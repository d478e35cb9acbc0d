#include "native/byte_count.hpp"

#include "base/arithmetic.hpp"

namespace tutti::mpi {

void ByteCount::make_type(std::size_t bytes) {
  constexpr std::size_t unit_bytes = kib * mib;
  const int counts[] = {static_cast<int>(bytes / unit_bytes), static_cast<int>(bytes % unit_bytes)};
  const Aint offsets[] = {0, static_cast<Aint>(round_down(bytes, unit_bytes))};
  HandleArray<TypeHandle> types(2);
  require(native.Type_contiguous(unit_bytes, abi.byte_type, types.view()), "MPI_Type_contiguous");
  types.view().set(1, abi.byte_type);
  require(native.Type_create_struct(2, counts, offsets, types.view(), &type), "MPI_Type_create_struct");
  native.Type_free(types.view());
  require(native.Type_commit(&type), "MPI_Type_commit");
  count = 1;
}

}  // namespace tutti::mpi
