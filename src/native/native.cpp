#include "native/native.hpp"

#include <filesystem>
#include <numeric>

namespace tutti::mpi {

bool attach_native(const NativeLibrary& library) {
  native.library = library;
  bool is_complete = true;
  const auto look_up = [&]<class Pointer>(Pointer& function, const char* name, bool is_needed) {
    function = reinterpret_cast<Pointer>(library.find(name));
    is_complete &= function != nullptr || !is_needed;
  };
  native.for_each_function(look_up);
  look_up(native.start_polled_request, "PMPIX_Grequest_start", false);
  // Its arguments change in the version that has large counts.
  if (native.Type_get_contents_c == nullptr) look_up(native.original_contents, "ompi_datatype_get_args", false);
  native.has_sessions = native.Session_init != nullptr;
  abi = describe_abi();
  if (!abi.is_open_mpi) native.Comm_is_revoked = nullptr;
  return is_complete;
}

void* native_variable(const char* name) {
  void* address = dlsym(RTLD_DEFAULT, name);
  if (address == nullptr) address = dlsym(native.library.handle, name);
  dlerror();  // the program must not find the text of a failed lookup of ours
  return address;
}

void require(int code, const char* function) {
  if (code != success) throw Error(std::string(function) + " failed with MPI error " + std::to_string(code));
}

std::string library_version() {
  constexpr std::size_t most_version_bytes = 8192;
  std::string version(most_version_bytes, '\0');
  int length = 0;
  native.Get_library_version(version.data(), &length);
  return version;
}

std::string plug_in_folder() { return std::filesystem::path(loaded_object_at(&native).path()).parent_path(); }

ErrhandlerHandle errors_return() {
  if (!abi.is_standard) return abi.errors_return;
  // Intel MPI gives it another number than the standard does. It is the default for files.
  ErrhandlerHandle handler;
  require(native.File_get_errhandler(abi.null_file, &handler), "MPI_File_get_errhandler");
  return handler;
}

CommHandle private_copy(CommHandle comm) {
  CommHandle copy{};
  require(native.Comm_dup(comm, &copy), "MPI_Comm_dup");
  native.Comm_set_errhandler(copy, errors_return());
  return copy;
}

int class_of(int code) {
  int error_class = success;
  if (code != success) native.Error_class(code, &error_class);
  return error_class;
}

int highest_tag() {
  int* highest = nullptr;
  int is_set = 0;
  require(native.Comm_get_attr(abi.comm_world, abi.tag_ub, static_cast<void*>(&highest), &is_set), "MPI_Comm_get_attr");
  return is_set != 0 ? *highest : INT16_MAX;
}

bool has_ended(RequestHandle& request) {
  int done = 0;
  require(native.Test(&request, &done, no_status()), "MPI_Test");
  return done != 0;
}

bool has_threads_in_mpi() {
  int level = 0;
  native.Query_thread(&level);
  return level == abi.thread_multiple;
}

std::vector<int> translate(GroupHandle from, GroupHandle to) {
  int size = 0;
  native.Group_size(from, &size);
  std::vector<int> ranks(size);
  std::vector<int> translated(size);
  std::iota(ranks.begin(), ranks.end(), 0);
  require(native.Group_translate_ranks(from, size, ranks.data(), to, translated.data()), "MPI_Group_translate_ranks");
  return translated;
}

int copy_attribute(Word /*old*/, int /*keyval*/, void* /*state*/, void* in, void* out, int* copied) {
  *static_cast<void**>(out) = in;
  *copied = 1;
  return success;
}

int copy_no_attribute(Word /*old*/, int /*keyval*/, void* /*state*/, void* /*in*/, void* /*out*/, int* copied) {
  *copied = 0;
  return success;
}

}  // namespace tutti::mpi
