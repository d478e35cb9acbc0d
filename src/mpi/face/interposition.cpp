#include "mpi/face/interposition.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <string>

#include "base/text.hpp"

namespace tutti::mpi {
namespace {

bool is_foreign(const std::string& symbol) {
  Dl_info object{};
  const void* address = dlsym(RTLD_DEFAULT, symbol.c_str());
  return address != nullptr && dladdr(address, &object) != 0 &&
         std::string_view(object.dli_fname).find("libtutti.so") == std::string_view::npos;
}

bool is_taken(const std::string& name) {
  const std::string lower = to_lower(name);
  return std::ranges::any_of(std::initializer_list<std::string>{name, name + "_c", lower, lower + "_", lower + "__",
                                                                lower + "_f08_", to_upper(name)},
                             is_foreign);
}

}  // namespace

Interposition::Interposition(bool p2p) {
#define TUTTI_CALL(...)
#define TUTTI_FORTRAN_CALL(...)
#define TUTTI_COLLECTIVE(...)
#define TUTTI_NEIGHBOURHOOD_CALL(...)
#define TUTTI_MESSAGE_CALL(Name, ...) takes_messages |= p2p && is_taken("MPI_" #Name);
#define TUTTI_PROBE_CALL TUTTI_MESSAGE_CALL
#define TUTTI_REQUEST_CALL(Name, ...) takes_requests |= is_taken("MPI_" #Name);
#define TUTTI_WATCHED_CALL(...)
#define TUTTI_PASSED_CALL(...)
#include "mpi/calls.def"
  dlerror();  // the program must not find the text of a failed lookup of ours
}

}  // namespace tutti::mpi
