// The constants of one ABI. This folder is compiled against the mpi.h of Open MPI, that of MPICH, and its own.

#include <algorithm>
#include <cstddef>

#include "mpi/abi/constant.hpp"

namespace tutti::mpi {
namespace {

static_assert(sizeof(MPI_Status) <= sizeof(Status) && sizeof(MPI_Comm) == sizeof(MPI_Request));
static_assert(offsetof(MPI_Status, MPI_ERROR) == offsetof(MPI_Status, MPI_SOURCE) + 2 * sizeof(int));

int error_class_of(Result result) {
  switch (result) {
    case Result::truncated:
      return MPI_ERR_TRUNCATE;
    case Result::underfilled:
    case Result::mismatch:
      return MPI_ERR_OTHER;
    case Result::no_memory:
      return MPI_ERR_NO_MEM;
    case Result::bad_buffer:
      return MPI_ERR_BUFFER;
    case Result::bad_count:
      return MPI_ERR_COUNT;
    case Result::bad_type:
      return MPI_ERR_TYPE;
    case Result::bad_root:
      return MPI_ERR_ROOT;
    case Result::bad_operator:
      return MPI_ERR_OP;
    case Result::bad_request:
      return MPI_ERR_REQUEST;
    case Result::bad_argument:
      return MPI_ERR_ARG;
    case Result::not_held:
      return MPI_ERR_RMA_SYNC;
    default:
      return MPI_ERR_INTERN;
  }
}

Combiner combiner_of(int number) {
  switch (number) {
    case MPI_COMBINER_NAMED:
      return Combiner::named;
    case MPI_COMBINER_F90_INTEGER:
      return Combiner::f90_integer;
    case MPI_COMBINER_F90_REAL:
      return Combiner::f90_real;
    case MPI_COMBINER_F90_COMPLEX:
      return Combiner::f90_complex;
    case MPI_COMBINER_DUP:
      return Combiner::dup;
    case MPI_COMBINER_CONTIGUOUS:
      return Combiner::contiguous;
    case MPI_COMBINER_VECTOR:
      return Combiner::vector;
    case MPI_COMBINER_HVECTOR:
      return Combiner::hvector;
    case MPI_COMBINER_INDEXED:
      return Combiner::indexed;
    case MPI_COMBINER_HINDEXED:
      return Combiner::hindexed;
    case MPI_COMBINER_INDEXED_BLOCK:
      return Combiner::indexed_block;
    case MPI_COMBINER_HINDEXED_BLOCK:
      return Combiner::hindexed_block;
    case MPI_COMBINER_STRUCT:
      return Combiner::structure;
    case MPI_COMBINER_SUBARRAY:
      return Combiner::subarray;
    case MPI_COMBINER_DARRAY:
      return Combiner::darray;
    case MPI_COMBINER_RESIZED:
      return Combiner::resized;
#ifdef TUTTI_STANDARD_ABI
    case MPI_COMBINER_VALUE_INDEX:
      return Combiner::value_index;
#elif !defined(OPEN_MPI)
    case 20:  // which an older mpi.h lacks
      return Combiner::value_index;
#endif
    default:
      return Combiner::unknown;
  }
}

/// MPI_ERRORS_ARE_FATAL, and MPI_ERRORS_ABORT, which an older mpi.h lacks.
void describe_family(Abi& found) {
#if defined(TUTTI_STANDARD_ABI)
  found.is_standard = true;
  // The MPIs number the three predefined handlers in different orders.
  found.fatal_handlers = {{0x141}, {0x142}, {0x143}};
#elif defined(OPEN_MPI)
  found.is_open_mpi = true;
  found.errors_return = Constant(MPI_ERRORS_RETURN);
  found.fatal_handlers = {Constant(MPI_ERRORS_ARE_FATAL), Constant(native_variable("ompi_mpi_errors_abort"))};
#else
  found.errors_return = Constant(MPI_ERRORS_RETURN);
  found.fatal_handlers = {Constant(MPI_ERRORS_ARE_FATAL), Constant(0x54000003)};
#endif
}

}  // namespace

Abi describe_abi() {
  Abi found{
      .handle_bytes = sizeof(MPI_Comm),  // NOLINT(bugprone-sizeof-expression): it may be a pointer
      .handle_mask = std::is_pointer_v<MPI_Comm> ? UINTPTR_MAX : UINT32_MAX,
      .in_place = MPI_IN_PLACE,
      .status_bytes = sizeof(MPI_Status),
      .source_index = offsetof(MPI_Status, MPI_SOURCE) / sizeof(int),
      .status_ignore = MPI_STATUS_IGNORE,
      .comm_world = Constant(MPI_COMM_WORLD),
      .comm_self = Constant(MPI_COMM_SELF),
      .null_comm = Constant(MPI_COMM_NULL),
      .null_type = Constant(MPI_DATATYPE_NULL),
      .byte_type = Constant(MPI_BYTE),
      .int_type = Constant(MPI_INT),
      .int64_type = Constant(MPI_INT64_T),
      .uint64_type = Constant(MPI_UINT64_T),
      .c_bool_type = Constant(MPI_C_BOOL),
      .cxx_bool_type = Constant(MPI_CXX_BOOL),
      .null_info = Constant(MPI_INFO_NULL),
      .null_request = Constant(MPI_REQUEST_NULL),
      .null_message = Constant(MPI_MESSAGE_NULL),
      .null_file = Constant(MPI_FILE_NULL),
      .any_source = MPI_ANY_SOURCE,
      .any_tag = MPI_ANY_TAG,
      .proc_null = MPI_PROC_NULL,
      .root = MPI_ROOT,
      .undefined = MPI_UNDEFINED,
      .tag_ub = MPI_TAG_UB,
      .cart = MPI_CART,
      .graph = MPI_GRAPH,
      .dist_graph = MPI_DIST_GRAPH,
      .thread_funneled = MPI_THREAD_FUNNELED,
      .thread_serialized = MPI_THREAD_SERIALIZED,
      .thread_multiple = MPI_THREAD_MULTIPLE,
      .lock_exclusive = MPI_LOCK_EXCLUSIVE,
      .mode_nocheck = MPI_MODE_NOCHECK,
      .order_fortran = MPI_ORDER_FORTRAN,
      .distribute_none = MPI_DISTRIBUTE_NONE,
      .distribute_block = MPI_DISTRIBUTE_BLOCK,
      .distribute_dflt_darg = MPI_DISTRIBUTE_DFLT_DARG,
      .err_arg = MPI_ERR_ARG,
      .err_comm = MPI_ERR_COMM,
      .err_in_status = MPI_ERR_IN_STATUS,
      .err_intern = MPI_ERR_INTERN,
      .err_other = MPI_ERR_OTHER,
      .err_pending = MPI_ERR_PENDING,
      .err_truncate = MPI_ERR_TRUNCATE,
      .error_class = error_class_of,
      .combiner = combiner_of,
      .type_groups = describe_predefined_types(),
  };
  std::ranges::copy(
      handles_of<OpHandle>({MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR,
                            MPI_BXOR, MPI_MINLOC, MPI_MAXLOC, MPI_REPLACE, MPI_NO_OP, MPI_OP_NULL}),
      found.operators.begin());
  describe_family(found);
  return found;
}

}  // namespace tutti::mpi
