#include "mpi/face/host.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/waiter.hpp"

namespace tutti::mpi {
namespace {

void* host_library = nullptr;

template <class Pointer>
bool look_up(Pointer& function, const char* name) {
  function = reinterpret_cast<Pointer>(dlsym(host_library, name));
  return function != nullptr;
}

int ask(decltype(&PMPI_Comm_rank) question, MPI_Comm comm) {
  int answer = 0;
  require(question(comm, &answer), "a query of a communicator");
  return answer;
}

}  // namespace

void* host_variable(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  return address != nullptr ? address : dlsym(host_library, name);
}

bool attach_host(void* library) {
  host_library = library;
  bool complete = true;
#define TUTTI_LOOK_UP(Name) complete &= look_up(host.Name, "PMPI_" #Name);
  TUTTI_HOST_FUNCTIONS(TUTTI_LOOK_UP)
#undef TUTTI_LOOK_UP
  look_up(host.Type_get_envelope_c, "PMPI_Type_get_envelope_c");
  look_up(host.Type_get_contents_c, "PMPI_Type_get_contents_c");
  look_up(host.Request_get_status_all, "PMPI_Request_get_status_all");
  look_up(host.Request_get_status_any, "PMPI_Request_get_status_any");
  look_up(host.Request_get_status_some, "PMPI_Request_get_status_some");
  look_up(host.Comm_is_revoked, "PMPIX_Comm_is_revoked");
  host.null_request = MPI_REQUEST_NULL;
  host.null_message = MPI_MESSAGE_NULL;
  host.byte_type = MPI_BYTE;
  host.null_comm = MPI_COMM_NULL;
  host.null_type = MPI_DATATYPE_NULL;
  host.null_op = MPI_OP_NULL;
  host.null_info = MPI_INFO_NULL;
  return complete && (MPI_VERSION >= 4 || dlsym(library, "PMPI_Bcast_c") == nullptr);
}

void require(int code, const char* function) {
  if (code != MPI_SUCCESS) throw Error(std::string(function) + " failed with MPI error " + std::to_string(code));
}

std::string library_version() {
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  host.Get_library_version(version.data(), &length);
  return version;
}

MPI_Errhandler errors_return() {
#ifdef TUTTI_STANDARD_ABI
  // Intel MPI gives it another number than the standard does. It is the default for files.
  MPI_Errhandler handler{};
  require(host.File_get_errhandler(MPI_FILE_NULL, &handler), "MPI_File_get_errhandler");
  return handler;
#else
  return MPI_ERRORS_RETURN;
#endif
}

HostBootstrap::HostBootstrap(MPI_Comm comm)
    : Bootstrap(ask(host.Comm_rank, comm), ask(host.Comm_size, comm)), comm_(comm) {}

void HostBootstrap::await(MPI_Request request, const std::function<void()>& meanwhile) {
  Waiter({.crowded = true}).until([&] {
    if (meanwhile) meanwhile();
    int done = 0;
    require(host.Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
    return done != 0;
  });
}

void HostBootstrap::maximize(std::span<std::int64_t> values) {
  MPI_Request request{};
  const int count = static_cast<int>(values.size());
  require(host.Iallreduce(MPI_IN_PLACE, values.data(), count, MPI_INT64_T, MPI_MAX, comm_, &request), "MPI_Iallreduce");
  await(request, meanwhile);
}

void HostBootstrap::broadcast_bytes(void* data, std::size_t bytes) {
  MPI_Request request{};
  require(host.Ibcast(data, static_cast<int>(bytes), MPI_BYTE, 0, comm_, &request), "MPI_Ibcast");
  await(request, meanwhile);
}

void HostBootstrap::allgather_bytes(const void* mine, void* all, std::size_t bytes) {
  const MPI_Datatype byte = host.byte_type;
  const int count = static_cast<int>(bytes);
  // Open MPI starts the later rounds of a pending MPI_Comm_idup whenever it gets to them, and would match them with a
  // nonblocking collective of ours. The standard ABI may have it underneath.
  if constexpr (is_open_mpi || is_standard_abi)
    return require(host.Allgather(mine, count, byte, all, count, byte, comm_), "MPI_Allgather");
  MPI_Request request{};
  require(host.Iallgather(mine, count, byte, all, count, byte, comm_, &request), "MPI_Iallgather");
  await(request, meanwhile);
}

}  // namespace tutti::mpi
