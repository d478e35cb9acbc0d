#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "base/assert.hpp"
#include "base/error.hpp"
#include "kernels/reduce.hpp"
#include "native/functions.hpp"

// What differs between the ABIs of MPI, as data. Only src/mpi/abi/ sees an mpi.h, so all else is compiled once.

namespace tutti::mpi {

using Count = std::int64_t;
using Aint = std::intptr_t;

/// MPI_SUCCESS under every ABI.
inline constexpr int success = 0;

/// A handle of the MPI's, which is a pointer or an int. An int is kept with its upper half zero, so that a pointer to a
/// Handle also serves where the MPI expects one to an int.
template <class Kind>
struct Handle {
  Word word = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison's literal 0 for a pointer
  friend auto operator<=>(Handle, Handle) = default;
};

using CommHandle = Handle<struct CommKind>;
using ErrhandlerHandle = Handle<struct ErrhandlerKind>;
using FileHandle = Handle<struct FileKind>;
using GroupHandle = Handle<struct GroupKind>;
using InfoHandle = Handle<struct InfoKind>;
using MessageHandle = Handle<struct MessageKind>;
using OpHandle = Handle<struct OpKind>;
using RequestHandle = Handle<struct RequestKind>;
using SessionHandle = Handle<struct SessionKind>;
using TypeHandle = Handle<struct TypeKind>;
using WinHandle = Handle<struct WinKind>;

/// The constructor that has made a datatype. The first five make predefined types.
enum class Combiner : std::uint8_t {
  named,
  f90_integer,
  f90_real,
  f90_complex,
  value_index,
  dup,
  contiguous,
  vector,
  hvector,
  indexed,
  hindexed,
  indexed_block,
  hindexed_block,
  structure,
  subarray,
  darray,
  resized,
  unknown,
};

/// Predefined datatypes that take the same operators. Among the group's elements, a type's size picks its own.
struct TypeGroup {
  std::vector<Operator> operators;
  std::vector<Element> elements;
  std::vector<TypeHandle> types;
  Combiner combiner = Combiner::named;  ///< unnamed types that are made this way belong here too
};

/// Most members have the value of the MPI constant of their name.
struct Abi {
  std::size_t handle_bytes = 0;
  Word handle_mask = 0;
  void* in_place = nullptr;

  /// Those of `Operator` in its order, and then MPI_REPLACE, MPI_NO_OP and MPI_OP_NULL.
  std::array<OpHandle, operator_count + 3> operators{};
  OpHandle op(Operator which) const { return operators[static_cast<std::size_t>(which)]; }

  bool is_open_mpi = false;
  bool is_standard = false;  ///< the ABI of MPI 5, under which any MPI may lie

  std::size_t status_bytes = 0;
  std::size_t source_index = 0;  ///< among the ints of a status; the tag and the error follow it
  void* status_ignore = nullptr;

  CommHandle comm_world, comm_self, null_comm;
  TypeHandle null_type, byte_type, int_type, int64_type, uint64_type, c_bool_type, cxx_bool_type;
  InfoHandle null_info;
  RequestHandle null_request;
  MessageHandle null_message;
  FileHandle null_file;
  ErrhandlerHandle errors_return;                ///< not under the standard ABI, whose MPIs disagree on it
  std::vector<ErrhandlerHandle> fatal_handlers;  ///< there, also that one

  int any_source = 0, any_tag = 0, proc_null = 0, root = 0, undefined = 0, tag_ub = 0;
  int cart = 0, graph = 0, dist_graph = 0;
  int thread_funneled = 0, thread_serialized = 0, thread_multiple = 0;
  int lock_exclusive = 0, mode_nocheck = 0;
  int order_fortran = 0, distribute_none = 0, distribute_block = 0, distribute_dflt_darg = 0;
  int err_arg = 0, err_comm = 0, err_in_status = 0, err_intern = 0, err_other = 0, err_pending = 0, err_truncate = 0;

  /// The error class for one of Tutti's own errors.
  int (*error_class)(Result result) = nullptr;
  Combiner (*combiner)(int number) = nullptr;
  std::vector<TypeGroup> type_groups;
};

/// That of the program's MPI, from MPI_Init on.
inline constinit Abi abi;

/// Each ABI has its own definition of these, in src/mpi/abi/.
Abi describe_abi();
std::vector<TypeGroup> describe_predefined_types();

}  // namespace tutti::mpi

template <class Kind>
struct std::hash<tutti::mpi::Handle<Kind>> {
  std::size_t operator()(tutti::mpi::Handle<Kind> handle) const { return handle.word; }
};
