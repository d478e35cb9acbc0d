#pragma once

#include <string>
#include <vector>

#include "native/handles.hpp"
#include "native/library.hpp"

// The program's MPI, below Tutti and all profiling tools. The binding is not linked to it, since that could load a
// second one, so its functions are looked up.

namespace tutti::mpi {

/// Room for the name of an object or the text of an error, under every ABI.
inline constexpr std::size_t most_text_bytes = 1024;

// Callbacks. A handle that they get by value needs `handle_in`.
using CopyAttribute = int(Word old, int keyval, void* state, void* in, void* out, int* copied);
using DeleteAttribute = int(Word handle, int keyval, void* value, void* state);
using QueryRequest = int(void* state, Statuses status);
using FreeRequest = int(void* state);
using CancelRequest = int(void* state, int is_complete);

// From src/mpi/functions.txt: `NativeFunctions`, with a pointer for each function. One that came after MPI 3.1 may be
// null.
#include "generated/native_functions.inc"

struct Native : NativeFunctions {
  NativeLibrary library;
  bool has_sessions = false;
  bool has_known_statuses = false;  ///< `Statuses::set_length` is right for this MPI

  /// Open MPI's own form of MPI_Type_get_contents up to version 5, which gives the original types and no copies of
  /// them. May be null.
  int (*original_contents)(TypeHandle, int which, int*, int*, int*, Aint*, int*, Handles<TypeHandle>, int*) = nullptr;

  /// MPICH's MPIX_Grequest_start, which also takes functions that poll and wait. May be null.
  int (*start_polled_request)(QueryRequest*, FreeRequest*, CancelRequest*, QueryRequest* poll,
                              int (*wait)(int, void** states, double timeout, Statuses), void* state,
                              Handles<RequestHandle>) = nullptr;
};

inline constinit Native native;

/// Fills in `native` and `abi`. False if a function is missing.
bool attach_native(const NativeLibrary& library);

/// The address of one of the MPI's variables, or null. The program's own copy, made by a copy relocation, comes first.
void* native_variable(const char* name);

/// Throws Error if a call of the MPI has failed.
void require(int code, const char* function);

inline Result result_of(int code) { return static_cast<Result>(code); }

/// MPICH 5 returns success from a call that it has refused, once a handler of the program's has run. Only the lack of
/// a result then shows it.
inline int code_by_result(int code, bool has_result) { return code == success && !has_result ? abi.err_arg : code; }

std::string library_version();

/// Where the binding and the plug-ins are.
std::string plug_in_folder();

/// MPI_ERRORS_RETURN.
ErrhandlerHandle errors_return();

/// A duplicate on which errors return. Collective.
CommHandle private_copy(CommHandle comm);

int class_of(int code);

/// MPI_TAG_UB.
int highest_tag();

/// Tests the request once. Throws Error if it has failed.
bool has_ended(RequestHandle& request);

/// Whether several threads may be in MPI at once, other than on the communicators of a session.
bool has_threads_in_mpi();

/// The rank in `to` of each member of `from`, or MPI_UNDEFINED.
std::vector<int> translate(GroupHandle from, GroupHandle to);

/// The copy callback of an attribute that a duplicate inherits, and of one that it does not.
CopyAttribute copy_attribute, copy_no_attribute;

}  // namespace tutti::mpi
