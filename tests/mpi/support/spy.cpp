#pragma GCC visibility push(default)
#include "spy.h"

#include <mpi.h>
#pragma GCC visibility pop

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <utility>

#include "native/lookup.hpp"
#include "support/below_tutti.h"

namespace {

constexpr std::array collectives = {"barrier",  "bcast",     "reduce",    "allreduce",      "gather",
                                    "gatherv",  "scatter",   "scatterv",  "allgather",      "allgatherv",
                                    "alltoall", "alltoallv", "alltoallw", "reduce_scatter", "reduce_scatter_block",
                                    "scan",     "exscan"};
/// Each takes a collective's first letter and the rest of its name.
constexpr std::array forms = {"PMPI_%c%s",        "PMPI_%c%s_c", "PMPI_%c%s_init",
                              "PMPI_%c%s_init_c", "PMPI_I%c%s",  "PMPI_I%c%s_c"};
constexpr std::size_t collective_count = collectives.size() * forms.size();
constexpr std::array neighbourhood = {"PMPI_Neighbor_alltoall", "PMPI_Ineighbor_alltoall"};
constexpr std::array messages = {"PMPI_Send",   "PMPI_Ssend",     "PMPI_Bsend",    "PMPI_Isend",
                                 "PMPI_Issend", "PMPI_Ibsend",    "PMPI_Sendrecv", "PMPI_Recv",
                                 "PMPI_Irecv",  "PMPI_Send_init", "PMPI_Recv_init"};
constexpr std::size_t first_message = collective_count + neighbourhood.size();
constexpr std::size_t function_count = first_message + messages.size();

// A function takes no notice of further arguments, and none of these has more.
using Word = std::uintptr_t;
using AnyFunction = int (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

std::atomic<long> calls = 0;
std::atomic<long> message_calls = 0;
std::array<AnyFunction, function_count> originals;
/// An MPI may build one collective on another.
thread_local bool is_in_mpi = false;

template <std::size_t index, class... Words>
[[gnu::no_sanitize_address]] int count_call(Words... words) {
  struct Leave {
    bool was_in_mpi = std::exchange(is_in_mpi, true);
    ~Leave() { is_in_mpi = was_in_mpi; }
  } const leave;
  if (!leave.was_in_mpi) ++(index < first_message ? calls : message_calls);
  return originals[index](words...);
}

template <std::size_t index>
void watch() {
  char name[64] = {};
  if constexpr (index >= first_message) {
    std::strcpy(name, messages[index - first_message]);
  } else if constexpr (index >= collective_count) {
    std::strcpy(name, neighbourhood[index - collective_count]);
  } else {
    const char* collective = collectives[index / forms.size()];
    const char* form = forms[index % forms.size()];
    std::snprintf(name, sizeof name, form, form[5] == 'I' ? collective[0] : collective[0] - 'a' + 'A', collective + 1);
  }
  const AnyFunction counting = count_call<index>;
  originals[index] = reinterpret_cast<AnyFunction>(replace_native(name, reinterpret_cast<void*>(counting)));
}

template <class... Arguments>
int initialize(const char* name, Arguments... arguments) {
  const int code = reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
  static bool is_watching = false;
  if (!std::exchange(is_watching, true)) []<std::size_t... index>(std::index_sequence<index...>) {
      (watch<index>(), ...);
    }
  (std::make_index_sequence<function_count>());
  return code;
}

}  // namespace

long spy_take_host_calls() { return calls.exchange(0); }

long spy_take_host_messages() { return message_calls.exchange(0); }

void spy_native_barrier() { TUTTI_NATIVE(Barrier)(MPI_COMM_WORLD); }

// It has both names, so that it also starts behind another tool.
int MPI_Init(int* argc, char*** argv) { return initialize("PMPI_Init", argc, argv); }
int PMPI_Init(int* argc, char*** argv) { return initialize("PMPI_Init", argc, argv); }

int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return initialize("PMPI_Init_thread", argc, argv, required, provided);
}

int PMPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return initialize("PMPI_Init_thread", argc, argv, required, provided);
}
