#include "mpi/call/rewriting.hpp"

#include <algorithm>

#include "native/byte_count.hpp"

namespace tutti::mpi {

Rewriting::Rewriting(const DecodedCall& call) : words(call.words), are_large_(symbols[call.symbol].is_large) {
  for (const DecodedCall::Side* side : {&call.send, &call.receive}) {
    if (side->at->shape != Shape::typed || side->is_implied || call.signature.mode == Mode::blocking) continue;
    std::vector<TypeHandle> types(side->blocks);
    for (int index = 0; index < side->blocks; ++index) types[index] = call.handles<TypeHandle>(side->at->type)[index];
    if (!types.empty()) set_types(side->at->type, types);
  }
}

Rewriting::~Rewriting() {
  for (TypeHandle& type : types_) native.Type_free(&type);
}

void Rewriting::set_counts(int at, const std::vector<Count>& counts) {
  if (are_large_) return set_array<Count>(at, counts);
  if (!std::ranges::all_of(counts, [](Count count) { return std::in_range<int>(count); }))
    throw Error("the blocks of this device buffer have over 2^31 elements together; use the call's large-count form");
  set_array<int>(at, counts);
}

void Rewriting::set_types(int at, const std::vector<TypeHandle>& types) {
  const auto array = std::make_shared<HandleArray<TypeHandle>>(types.size());
  for (std::size_t index = 0; index < types.size(); ++index) array->view().set(index, types[index]);
  set_pointer(at, array->view().data());
  arrays_.push_back(array);
}

TypeHandle Rewriting::make_run(std::size_t bytes, Aint offset) {
  ByteCount run(bytes);
  TypeHandle type;
  require(native.Type_create_struct(1, &run.count, &offset, &run.type, &type), "MPI_Type_create_struct");
  require(native.Type_commit(&types_.emplace_back(type)), "MPI_Type_commit");
  return types_.back();
}

}  // namespace tutti::mpi
