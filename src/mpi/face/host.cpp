#include "mpi/face/host.hpp"

#include <dlfcn.h>

#include <filesystem>
#include <numeric>

#include "base/error.hpp"

namespace tutti::mpi {
namespace {

void* host_library = nullptr;

template <class Pointer>
bool look_up(Pointer& function, const char* name) {
  function = reinterpret_cast<Pointer>(dlsym(host_library, name));
  return function != nullptr;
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
  // Its arguments change in the version that has large counts.
  if (is_open_mpi && host.Type_get_contents_c == nullptr) look_up(host.original_contents, "ompi_datatype_get_args");
  host.has_sessions = dlsym(library, "PMPI_Session_init") != nullptr;
  host.null_request = MPI_REQUEST_NULL;
  host.null_message = MPI_MESSAGE_NULL;
  host.byte_type = MPI_BYTE;
  host.null_comm = MPI_COMM_NULL;
  host.null_type = MPI_DATATYPE_NULL;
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

std::string face_folder() {
  Dl_info face{};
  dladdr(&host_library, &face);
  return std::filesystem::path(face.dli_fname).parent_path();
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

MPI_Comm private_copy(MPI_Comm comm) {
  MPI_Comm copy{};
  require(host.Comm_dup(comm, &copy), "MPI_Comm_dup");
  host.Comm_set_errhandler(copy, errors_return());
  return copy;
}

int class_of(int code) {
  int error_class = MPI_SUCCESS;
  if (code != MPI_SUCCESS) host.Error_class(code, &error_class);
  return error_class;
}

bool has_ended(MPI_Request& request) {
  int done = 0;
  require(host.Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

bool has_threads_in_mpi() {
  int level = 0;
  host.Query_thread(&level);
  return level == MPI_THREAD_MULTIPLE;
}

std::vector<int> translate(MPI_Group from, MPI_Group to) {
  int size = 0;
  host.Group_size(from, &size);
  std::vector<int> ranks(size);
  std::vector<int> translated(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  require(host.Group_translate_ranks(from, size, ranks.data(), to, translated.data()), "MPI_Group_translate_ranks");
  return translated;
}

}  // namespace tutti::mpi
