#include "mpi/face/host_bytes.hpp"

#include "base/arithmetic.hpp"

namespace tutti::mpi {

void HostBytes::make_type(std::size_t bytes) {
  constexpr std::size_t unit_bytes = kib * mib;
  const int counts[] = {static_cast<int>(bytes / unit_bytes), static_cast<int>(bytes % unit_bytes)};
  const MPI_Aint offsets[] = {0, static_cast<MPI_Aint>(round_down(bytes, unit_bytes))};
  MPI_Datatype types[] = {host.byte_type, host.byte_type};
  require(host.Type_contiguous(unit_bytes, host.byte_type, &types[0]), "MPI_Type_contiguous");
  require(host.Type_create_struct(2, counts, offsets, types, &type), "MPI_Type_create_struct");
  host.Type_free(&types[0]);
  require(host.Type_commit(&type), "MPI_Type_commit");
  count = 1;
}

}  // namespace tutti::mpi
