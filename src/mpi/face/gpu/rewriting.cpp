#include "mpi/face/gpu/rewriting.hpp"

#include "base/error.hpp"
#include "mpi/face/host_bytes.hpp"

namespace tutti::mpi {

Rewriting::~Rewriting() {
  for (MPI_Datatype& type : types_) host.Type_free(&type);
}

void Rewriting::set_count(int at, int count) {
  are_references_ ? set_array<MPI_Fint>(at, std::vector{count}) : void(words[at] = count);
}

void Rewriting::set_type(int at, MPI_Datatype type) {
  are_references_ ? set_types(at, {type}) : void(words[at] = key_of(type));
}

void Rewriting::set_counts(int at, const std::vector<MPI_Count>& counts) {
  static_assert(sizeof(MPI_Count) == sizeof(MPI_Aint));
  if (are_large_) return set_array<MPI_Count>(at, counts);
  if (!std::ranges::all_of(counts, [](MPI_Count count) { return std::in_range<int>(count); }))
    throw Error("the blocks of this device buffer have over 2^31 elements together; use the call's large-count form");
  set_array<int>(at, counts);
}

void Rewriting::set_types(int at, const std::vector<MPI_Datatype>& types) {
#ifdef OPEN_MPI
  if (are_references_) {
    std::vector<MPI_Fint> handles(types.size());
    std::ranges::transform(types, handles.begin(), host.Type_c2f);
    return set_array<MPI_Fint>(at, handles);
  }
#endif
  set_array<MPI_Datatype>(at, types);
}

MPI_Datatype Rewriting::make_run(std::size_t bytes, MPI_Aint offset) {
  const HostBytes run(bytes);
  MPI_Datatype type{};
  require(host.Type_create_struct(1, &run.count, &offset, &run.type, &type), "MPI_Type_create_struct");
  require(host.Type_commit(&types_.emplace_back(type)), "MPI_Type_commit");
  return types_.back();
}

}  // namespace tutti::mpi
