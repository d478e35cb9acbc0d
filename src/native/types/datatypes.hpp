#pragma once

#include "kernels/buffer.hpp"
#include "native/private_comm.hpp"
#include "native/registry.hpp"
#include "native/types/decode_type.hpp"
#include "native/types/predefined.hpp"

namespace tutti::mpi {

/// A committed datatype.
struct Datatype : TypeMeasures, Arithmetic {
  bool element_is_run = false;
  bool may_be_freed_in_use = false;  ///< by another thread, during a blocking call
  Layout array;                      ///< of any number of elements
  bool has_attribute = false;        ///< which drops this record
  bool rounds_once = false;          ///< a 16-bit float, which is accumulated in a wider one
  check::Signature signature;        ///< only if calls are checked, or compression may lose bits
  std::uint8_t real_bytes = 0;       ///< then also: of its numbers, if all are floats or all doubles

  /// `count` elements at `base`.
  [[gnu::always_inline]] Buffer buffer(const void* base, std::size_t count) const {
    if (array.is_run() || (count == 1 && element_is_run)) [[likely]] {
      return {shifted(base, array.offset()), count * bytes, nullptr};
    }
    return {shifted(base, 0), count * bytes, &array};
  }
};

/// Keeps the types of a call, and with them their records, alive even if another thread frees them meanwhile.
class TypeReferences {
 public:
  TypeReferences() = default;
  TypeReferences(const TypeReferences&) = delete;
  TypeReferences& operator=(const TypeReferences&) = delete;
  [[gnu::always_inline]] ~TypeReferences() {
    if (held_ != nullptr) [[unlikely]]
      drop(held_);
  }

  /// Returns `type`, which may be null. Throws Error.
  [[gnu::always_inline]] const Datatype* hold(const Datatype* type, TypeHandle handle) {
    if (type != nullptr && type->may_be_freed_in_use) [[unlikely]]
      held_ = add(held_, handle);
    return type;
  }

 private:
  struct Reference;

  static Reference* add(Reference* list, TypeHandle handle);
  static void drop(Reference* list);

  Reference* held_ = nullptr;
};

/// The datatypes that the program has used. Each is decoded once, and forgotten when the MPI frees it.
class Datatypes {
 public:
  Datatypes(Simd simd, const PrivateComm& private_comm, bool wants_signatures);

  /// Null if the handle is not that of a committed type.
  [[gnu::always_inline]] const Datatype* find(TypeHandle handle) {
    const Datatype* type = registry_.find(handle);
    return type != nullptr ? type : admit(handle);
  }

  /// The same without a call, if `find` has lately seen the handle. Otherwise null.
  [[gnu::always_inline]] const Datatype* find_cached(TypeHandle handle) { return registry_.find_cached(handle); }

  // Libraries make a vector for a single message. Finding out that it is committed, and setting an attribute on it,
  // would take longer than the message, so such a type is entered by MPI_Type_commit and dropped by MPI_Type_free.

  /// False with threads, where the attribute also keeps a record alive while a call uses it.
  bool follows_commits() const { return !has_threads_; }
  void note_commit(TypeHandle handle) noexcept;
  void note_free(TypeHandle handle);

 private:
  const Datatype* admit(TypeHandle handle);
  static void describe(Datatype& type, const Layout& element);

  Registry<TypeHandle, Datatype> registry_;
  Simd simd_;
  const PrivateComm& private_comm_;
  bool wants_signatures_;
  bool has_threads_ = has_threads_in_mpi();
  int keyval_ = 0;
};

}  // namespace tutti::mpi
