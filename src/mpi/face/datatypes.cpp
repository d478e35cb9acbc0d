#include "mpi/face/datatypes.hpp"

#include "base/error.hpp"
#include "mpi/face/probe_type.hpp"

namespace tutti::mpi {

Datatypes::Datatypes(const Predefined& predefined, const PrivateComm& private_comm, bool wants_signatures)
    : predefined_(predefined), private_comm_(private_comm), wants_signatures_(wants_signatures) {
  // The host calls this before it can give the handle to another type, whichever binding freed it.
  const auto forget = [](MPI_Datatype handle, int, void*, void* self) {
    static_cast<Datatypes*>(self)->registry_.erase(handle);
    return MPI_SUCCESS;
  };
  require(host.Type_create_keyval(copy_no_attribute<MPI_Datatype>, forget, &keyval_, this), "MPI_Type_create_keyval");
}

const Datatype* Datatypes::admit(MPI_Datatype handle) {
  if (handle == host.null_type || handle == MPI_Datatype{} || !private_comm_.accepts(handle)) return nullptr;
  Datatype type{measure(handle)};
  Layout element;
  try {
    element = decode_type(handle);
  } catch (const Error&) {
    // Only this rank may have such a type, so the call cannot go to the host.
    element = probe_type(handle, type, private_comm_);
  }
  type.element_is_run = element.is_run();
  type.array = element.repeated(2, type.extent);
  const int combiner = combiner_of(handle);
  if (is_predefined(combiner)) static_cast<Arithmetic&>(type) = predefined_.arithmetic_of(handle, combiner, type.bytes);
  type.rounds_once = type.bytes == 2 && type.kernels[static_cast<std::size_t>(Operator::band)] == nullptr;
  if (wants_signatures_) type.real_bytes = check::real_bytes_of(type.signature = signature_of(handle));

  const auto [admitted, is_new] = registry_.insert(handle, std::move(type));
  if (is_new && !is_predefined(combiner)) require(host.Type_set_attr(handle, keyval_, nullptr), "MPI_Type_set_attr");
  return admitted;
}

}  // namespace tutti::mpi
