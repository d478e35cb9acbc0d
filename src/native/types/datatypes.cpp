#include "native/types/datatypes.hpp"

namespace tutti::mpi {

Datatypes::Datatypes(Simd simd, const PrivateComm& private_comm, bool wants_signatures)
    : simd_(simd), private_comm_(private_comm), wants_signatures_(wants_signatures) {
  // The MPI calls this before it can give the handle to another type, whichever binding freed it.
  const auto forget = [](Word handle, int, void*, void* self) {
    static_cast<Datatypes*>(self)->registry_.erase(handle_in<TypeHandle>(handle));
    return success;
  };
  require(native.Type_create_keyval(copy_no_attribute, forget, &keyval_, this), "MPI_Type_create_keyval");
}

struct TypeReferences::Reference {
  TypeHandle handle;
  Reference* next;
  TypeHandle referrer{};
};

TypeReferences::Reference* TypeReferences::add(Reference* list, TypeHandle handle) {
  if (list != nullptr && list->handle == handle) return list;
  auto added = std::make_unique<Reference>(Reference{handle, list});
  // A derived type refers to those that it is made of. A duplicate would call the program's attribute callbacks.
  require(native.Type_contiguous(1, handle, &added->referrer), "MPI_Type_contiguous");
  return added.release();
}

void TypeReferences::drop(Reference* list) {
  while (const std::unique_ptr<Reference> first{list}) {
    native.Type_free(&first->referrer);
    list = first->next;
  }
}

void Datatypes::describe(Datatype& type, const Layout& element) {
  type.element_is_run = element.is_run();
  type.array = element.repeated(2, type.extent);
}

void Datatypes::note_commit(TypeHandle handle) noexcept try {
  const std::optional<VectorShape> shape = vector_shape_of(handle);
  const Datatype* old = shape ? find(shape->old_type) : nullptr;
  // A record may be left of a type that has had the handle, if the MPI itself has freed that.
  if (old == nullptr || !old->array.is_run()) return note_free(handle);
  Datatype type{measure(handle)};
  type.signature = old->signature;
  type.real_bytes = old->real_bytes;
  const auto unit = static_cast<std::ptrdiff_t>(old->bytes);
  describe(type, Layout::run(shape->length * old->bytes).repeated(shape->count, shape->stride * unit));
  if (!registry_.insert(handle, std::move(type)).second) note_free(handle);
} catch (const std::exception&) {
  // Its first use decodes it, and reports the failure.
}

void Datatypes::note_free(TypeHandle handle) {
  registry_.erase_if(handle, [](const Datatype& known) { return !known.has_attribute; });
}

const Datatype* Datatypes::admit(TypeHandle handle) {
  if (handle == abi.null_type || handle == TypeHandle{} || !private_comm_.accepts(handle)) return nullptr;
  Datatype type{measure(handle)};
  describe(type, decode_type(handle, private_comm_));
  type.has_attribute = true;
  const Combiner combiner = combiner_of(handle);
  if (is_predefined(combiner)) static_cast<Arithmetic&>(type) = arithmetic_of(handle, combiner, type.bytes, simd_);
  type.may_be_freed_in_use = has_threads_ && !is_predefined(combiner);
  type.rounds_once = type.bytes == 2 && type.kernels[static_cast<std::size_t>(Operator::band)] == nullptr;
  if (wants_signatures_) type.real_bytes = check::real_bytes_of(type.signature = signature_of(handle));

  const auto [admitted, is_new] = registry_.insert(handle, std::move(type));
  if (is_new && !is_predefined(combiner)) require(native.Type_set_attr(handle, keyval_, nullptr), "MPI_Type_set_attr");
  return admitted;
}

}  // namespace tutti::mpi
