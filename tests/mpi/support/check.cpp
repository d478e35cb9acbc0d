#include "mpi/support/check.hpp"

#include <array>

namespace tutti::mpi_test {

Path check(const Call& call, std::size_t bytes) {
  if (call.collective == Collective::barrier) return invoke_checked(call, {.comm = call.comm}, describe(call));
  if (is_reduction(call.collective)) return check_reduction(call, bytes / sizeof(int), sum_of_ints());
  return check_movement(call, bytes, {});
}

std::string describe(const Call& call) {
  std::array<char, MPI_MAX_OBJECT_NAME> comm_name{};
  int length = 0;
  MPI_Comm_get_name(call.comm, comm_name.data(), &length);
  std::string text(name_of(call.collective));
  if (call.large_count && has_large_counts) text += "_c";
  text += std::string(" on ") + (length > 0 ? comm_name.data() : "a new communicator");
  text += " (rank " + std::to_string(rank_in(call.comm)) + " of " + std::to_string(size_of(call.comm)) + ")";
  if (has_root(call.collective)) text += ", root " + std::to_string(call.root);
  if (call.in_place) text += ", in place";
  if (call.placement.offset_bytes != 0) text += ", offset by " + std::to_string(call.placement.offset_bytes) + " B";
  if (call.placement.fenced) text += ", before an unmapped page";
  if (call.placement.bottom) text += ", from MPI_BOTTOM";
  if (call.salt != 0) text += ", case " + std::to_string(call.salt);
  return text;
}

std::uint64_t seed_of(const Call& call, std::size_t size) {
  return mix(mix(mix(index_of(call.collective), size), call.salt), 2 * call.root + (call.in_place ? 1 : 0));
}

void report(const std::string& call, const std::string& subject, const std::string& problem) {
  if (!problem.empty()) fail(call + ": in " + subject + ", " + problem);
}

Path invoke_checked(const Call& call, const Arguments& arguments, const std::string& description) {
  note_latest_call(description);
  // The host keeps the other forms for one rank, and for operators of the program's.
  const Form form = options().form;
  if (size_of(call.comm) == 1) options().form = Form::blocking;
  // Open MPI hangs in it.
  if (options().any_path && call.in_place && call.collective == Collective::alltoallw && mpi_is("OpenMPI"))
    options().form = Form::blocking;
  int commutes = 1;
  if (form != Form::blocking && arguments.op != MPI_OP_NULL) MPI_Op_commutative(arguments.op, &commutes);
  // MPICH 4.0 gets these wrong for datatypes with gaps, and writes outside their buffers.
  const bool scatters =
      call.collective == Collective::reduce_scatter || call.collective == Collective::reduce_scatter_block;
  if (commutes == 0 && scatters && host_version().starts_with("MPICH")) options().form = Form::blocking;
  // Without it the communicator may have no team yet.
  if (options().form == Form::nonblocking) MPI_Barrier(call.comm);
  const int status = invoke(call.collective, arguments, call.large_count);
  if (options().form != form) options().form = form;
  if (status != MPI_SUCCESS) fail(description + " returned error " + std::to_string(status));
  return expect_path(commutes == 0 ? Path::either : call.path, description);
}

}  // namespace tutti::mpi_test
