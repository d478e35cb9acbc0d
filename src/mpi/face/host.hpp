#pragma once

#include <mpi.h>

#include <cstdint>
#include <string>
#include <vector>

// The program's MPI. A face is not linked to it, since that could load a second one, so everything is looked up.

namespace tutti::mpi {

/// The address of one of the host's variables, or null. The program's own copy, made by a copy relocation, comes first.
void* host_variable(const char* name);

#ifdef OPEN_MPI
inline constexpr bool is_open_mpi = true;
// Open MPI's predefined handles are addresses of variables. Each use of one is now a lookup, so hot code uses `Host`.
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) (static_cast<type>(::tutti::mpi::host_variable(#global)))
#define TUTTI_FAMILY_FUNCTIONS(X) \
  X(Comm_f2c) X(Type_f2c) X(Op_f2c) X(Info_f2c) X(Message_c2f) X(Message_f2c) X(Request_c2f) X(Request_f2c) X(Type_c2f)
#else
inline constexpr bool is_open_mpi = false;
#endif

#ifdef TUTTI_STANDARD_ABI
inline constexpr bool is_standard_abi = true;
#define TUTTI_FAMILY_FUNCTIONS(X) X(File_get_errhandler) X(Type_create_f90_integer) X(Type_create_f90_real)
#else
inline constexpr bool is_standard_abi = false;
#endif

#ifndef TUTTI_FAMILY_FUNCTIONS
#define TUTTI_FAMILY_FUNCTIONS(X)
#endif

// clang-format off
#define TUTTI_HOST_FUNCTIONS(X)                                                                                       \
  X(Allgather) X(Allgatherv) X(Allreduce) X(Alltoall) X(Alltoallv) X(Alltoallw) X(Barrier) X(Bcast) X(Cancel)         \
  X(Cart_shift) X(Cartdim_get) X(Comm_call_errhandler) X(Comm_create_keyval) X(Comm_dup) X(Comm_free)                 \
  X(Comm_get_name) X(Comm_group) X(Comm_rank) X(Comm_remote_group) X(Comm_remote_size) X(Comm_set_attr)               \
  X(Comm_set_errhandler) X(Comm_set_name) X(Comm_size) X(Comm_split) X(Comm_test_inter) X(Dist_graph_neighbors)       \
  X(Dist_graph_neighbors_count) X(Error_class) X(Exscan) X(Finalized) X(Gather) X(Gatherv) X(Get_count)               \
  X(Get_elements_x) X(Get_library_version) X(Graph_neighbors) X(Graph_neighbors_count) X(Probe)                    \
  X(Group_free) X(Group_incl) X(Group_size) X(Group_translate_ranks) X(Iallgather) X(Iallreduce) X(Ibcast)            \
  X(Improbe) X(Imrecv) X(Info_get_nkeys) X(Initialized) X(Iprobe) X(Irecv) X(Isend) X(Mprobe) X(Mrecv)                \
  X(Op_commutative) X(Pack) X(Pack_size) X(Query_thread) X(Recv) X(Recv_init) X(Reduce) X(Reduce_local)               \
  X(Reduce_scatter) X(Reduce_scatter_block) X(Request_free) X(Request_get_status) X(Scan) X(Scatter) X(Scatterv)      \
  X(Send_init) X(Sendrecv) X(Start) X(Status_set_elements) X(Test) X(Test_cancelled) X(Testall) X(Testany)            \
  X(Testsome) X(Topo_test) X(Type_commit) X(Type_contiguous) X(Type_create_keyval) X(Type_create_struct)              \
  X(Type_free) X(Type_get_contents) X(Type_get_envelope) X(Type_get_extent_x) X(Type_get_true_extent_x)               \
  X(Type_set_attr) X(Type_size_x) X(Wait) X(Waitall) X(Waitany) X(Waitsome) X(Abort) X(Comm_idup) X(Ibarrier)        \
  X(Issend) X(Type_get_name) X(Comm_get_parent) X(Comm_get_attr) X(Comm_get_errhandler) X(Errhandler_free)            \
  X(Error_string) TUTTI_FAMILY_FUNCTIONS(X)
// clang-format on

/// The host's PMPI functions, and the handles that hot code needs.
struct Host {
#define TUTTI_DECLARE(Name) decltype(&PMPI_##Name) Name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  TUTTI_HOST_FUNCTIONS(TUTTI_DECLARE)
#undef TUTTI_DECLARE

  // From MPI 4 on, and then the only way to read a type made by a large-count constructor. May be null.
  int (*Type_get_envelope_c)(MPI_Datatype, MPI_Count*, MPI_Count*, MPI_Count*, MPI_Count*, int*) = nullptr;
  int (*Type_get_contents_c)(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count, int*, MPI_Aint*, MPI_Count*,
                             MPI_Datatype*) = nullptr;

  // From MPI 4.1 on. May be null.
  decltype(&PMPI_Testall) Request_get_status_all = nullptr;
  decltype(&PMPI_Testany) Request_get_status_any = nullptr;
  decltype(&PMPI_Testsome) Request_get_status_some = nullptr;

  /// Open MPI's own form of MPI_Type_get_contents up to version 5, which gives the original types and no copies of
  /// them. May be null.
  int (*original_contents)(MPI_Datatype, int which, int*, int*, int*, MPI_Aint*, int*, MPI_Datatype*, int*) = nullptr;

  bool has_sessions = false;

  // From Open MPI 5 on. May be null.
  int (*Comm_is_revoked)(MPI_Comm, int*) = nullptr;

  MPI_Comm null_comm{};
  MPI_Datatype null_type{};
  MPI_Info null_info{};
  MPI_Request null_request{};
  MPI_Message null_message{};
  MPI_Datatype byte_type{};
};

inline constinit Host host;

/// Fills in `host` from the library with this dlopen handle. False if a function is missing, or if the host has
/// large-count calls that this face was built without: a rank that used one would part from its peers.
bool attach_host(void* library);

/// Throws Error if a call of the host failed.
void require(int code, const char* function);

/// MPICH 5 returns success from a call that it has refused, once a handler of the program's has run. Only the lack of
/// a result then shows it.
inline int code_by_result(int code, bool has_result) { return code == MPI_SUCCESS && !has_result ? MPI_ERR_ARG : code; }

std::string library_version();

/// Where this face and the plug-ins are.
std::string face_folder();

/// MPI_ERRORS_RETURN.
MPI_Errhandler errors_return();

/// A duplicate on which errors return. Collective.
MPI_Comm private_copy(MPI_Comm comm);

int class_of(int code);

/// Tests it once. Throws Error if it has failed.
bool has_ended(MPI_Request& request);

/// Whether several threads may be in MPI at once, other than on the communicators of a session.
bool has_threads_in_mpi();

/// The rank in `to` of each member of `from`, or MPI_UNDEFINED.
std::vector<int> translate(MPI_Group from, MPI_Group to);

/// The copy callback of an attribute that a duplicate inherits.
inline int copy_attribute(MPI_Comm /*old*/, int /*keyval*/, void* /*state*/, void* in, void* out, int* copied) {
  *static_cast<void**>(out) = in;
  *copied = 1;
  return MPI_SUCCESS;
}

/// The same for one that it does not.
template <class Handle>
int copy_no_attribute(Handle /*old*/, int /*keyval*/, void* /*state*/, void* /*in*/, void* /*out*/, int* copied) {
  *copied = 0;
  return MPI_SUCCESS;
}

}  // namespace tutti::mpi
