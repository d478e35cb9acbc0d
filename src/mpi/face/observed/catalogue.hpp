#pragma once

#include <array>
#include <string_view>

#include "base/collective.hpp"
#include "mpi/binding.hpp"

// What each intercepted function means to the observers of calls.

namespace tutti::mpi {

struct Rule {
  enum class Role : std::uint8_t {
    local,       ///< only its thread is checked
    collective,  ///< one of the 17, in any form
    neighbourhood,
    constructor,  ///< collective over its first argument
    group_constructor,
    destructor,
  };

  Role role = Role::local;
  Collective collective = Collective::barrier;
  bool is_nonblocking = false;  ///< its last argument is then the request
  bool has_buffers = false;
  std::uint8_t comm_at = 0;
  std::uint8_t arguments = 0;
};

inline constexpr auto function_names = std::to_array<std::string_view>({
#define TUTTI_CALL(Name, ...) "MPI_" #Name,
#define TUTTI_COUNTED_CALL TUTTI_CALL
#define TUTTI_FORTRAN_CALL TUTTI_CALL
#include "mpi/calls.def"
});

static_assert(function_names.size() <= 256);

inline constexpr auto rules = [] {
  using enum Function;
  using Role = Rule::Role;
  std::array<Rule, function_names.size()> all{};
  const auto of = [&](Function function) -> Rule& { return all[static_cast<std::size_t>(function)]; };
#define TUTTI_CALL(Name, name, NAME, c_words, words) of(Name).arguments = words;
#define TUTTI_WATCHED_CALL TUTTI_CALL
#define TUTTI_FORTRAN_CALL(Name, name, NAME, words) of(Name).arguments = words;
#define TUTTI_COLLECTIVE(Name, name, NAME, blocking, nonblocking, persistent)                \
  of(Name) = {Role::collective, Collective::name, false, true, (blocking)-1, blocking};      \
  of(I##name) = {Role::collective, Collective::name, true, true, (blocking)-1, nonblocking}; \
  of(Name##_init) = {Role::collective, Collective::name, false, true, (blocking)-1, persistent};
#define TUTTI_NEIGHBOURHOOD_CALL(Name, name, NAME, words) \
  of(Name) = {.role = Role::neighbourhood, .has_buffers = true, .comm_at = (words)-1, .arguments = (words)};
#define TUTTI_PASSED_CALL(Name, name, NAME, words, ...) of(Name).arguments = words;
#define TUTTI_MESSAGE_CALL TUTTI_FORTRAN_CALL
#define TUTTI_PROBE_CALL TUTTI_FORTRAN_CALL
#define TUTTI_REQUEST_CALL TUTTI_FORTRAN_CALL
#include "mpi/calls.def"
  for (const Function function : {Barrier, Ibarrier, Barrier_init}) of(function).role = Role::collective;
  for (const Function function : {Comm_dup, Comm_dup_with_info, Comm_idup, Comm_idup_with_info, Comm_split,
                                  Comm_split_type, Comm_create, Cart_create, Cart_sub, Graph_create, Dist_graph_create,
                                  Dist_graph_create_adjacent, Intercomm_create, Intercomm_merge})
    of(function).role = Role::constructor;
  for (const Function function : {Ibarrier, Comm_idup, Comm_idup_with_info}) of(function).is_nonblocking = true;
  of(Comm_create_group).role = Role::group_constructor;
  of(Comm_free).role = of(Comm_disconnect).role = Role::destructor;
  return all;
}();

}  // namespace tutti::mpi
