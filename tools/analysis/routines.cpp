#include "analysis/routines.hpp"

#include <cctype>

namespace tutti::analysis {
namespace {

using Table = std::map<std::string, Routine, std::less<>>;

/// By name after "MPI_".
Table make_table() {
  using enum Routine::Output;
  Table movers = {
      {"Barrier", {0}},
      {"Bcast", {4, agreed, 0, 2, 3}},
      {"Reduce", {6, own, 1, 3, 5, 4}},
      {"Allreduce", {5, agreed, 1, 3, none, 4}},
      {"Scan", {5, own, 1, 3, none, 4}},
      {"Exscan", {5, own, 1, 3, none, 4}},
      {"Reduce_scatter", {5, own, 1, 3, none, 4}},
      {"Reduce_scatter_block", {5, own, 1, 3, none, 4}},
      {"Gather", {7, own, 3, 2, 6}},
      {"Gatherv", {8, own, 3, 2, 7}},
      {"Scatter", {7, own, 3, 5, 6}},
      {"Scatterv", {8, own, 4, 6, 7}},
      {"Allgather", {6, agreed, 3, 5}},
      {"Allgatherv", {7, agreed, 3, 6}},
      {"Alltoall", {6, own, 3, 5}},
      {"Alltoallv", {8, own, 4, 7}},
      {"Alltoallw", {8, own, 4}},
      {"Neighbor_allgather", {6, own, 3}},
      {"Neighbor_allgatherv", {7, own, 3}},
      {"Neighbor_alltoall", {6, own, 3}},
      {"Neighbor_alltoallv", {8, own, 4}},
      {"Neighbor_alltoallw", {8, own, 4}},
  };
  const auto local = [](Routine routine) {
    routine.is_collective = false;
    return routine;
  };
  Table table = {
      {"Comm_dup", {0, same_group, 1}},
      {"Comm_idup", {0, same_group, 1}},
      {"Comm_dup_with_info", {0, same_group, 2}},
      {"Comm_idup_with_info", {0, same_group, 2}},
      {"Cart_create", {0, same_group, 5}},
      {"Graph_create", {0, same_group, 5}},
      {"Dist_graph_create", {0, same_group, 8}},
      {"Dist_graph_create_adjacent", {0, same_group, 9}},
      {"Comm_split", {.comm = 0, .output = part, .out = 3, .colour = 1}},
      {"Comm_split_type", {0, part, 4}},
      {"Comm_create", {0, subset, 2}},
      {"Comm_create_group", local({0, subset, 3})},
      {"Cart_sub", {0, subset, 2}},
      {"Intercomm_create", {0, subset, 5}},
      {"Intercomm_merge", {0, subset, 2}},
      {"Win_create", {4, same_group, 5}},
      {"Win_allocate", {3, same_group, 5}},
      {"Win_allocate_shared", {3, same_group, 5}},
      {"Win_create_dynamic", {1, same_group, 2}},
      {"Win_fence", {1}},
      {"Win_free", {.comm = 0, .frees = true}},
      {"File_open", {0, same_group, 4}},
      {"File_close", {.comm = 0, .frees = true}},
      {"Finalize", {}},
      {"Comm_rank", local({0, own, 1})},
      {"Comm_size", local({0, size, 1})},
      {"Group_rank", local({none, own, 1})},
      {"Cart_get", local({0, own, 4})},
      {"Cart_shift", local({.comm = 0, .output = own, .out = 3, .second_out = 4})},
      {"Wtime", local({none, own})},
  };
  for (const auto& [name, routine] : movers) {
    table[name] = routine;
    table[name + "_init"] = routine;
    table[std::string{'I', static_cast<char>(std::tolower(name.front()))} + name.substr(1)] = routine;
  }
  for (const std::string name :
       {"set_view", "set_size", "set_info", "set_atomicity", "preallocate", "sync", "seek_shared"})
    table["File_" + name] = {0};
  for (const std::string verb : {"read", "write"}) {
    for (const char* form : {"_all", "_at_all", "_ordered", "_all_begin", "_at_all_begin", "_ordered_begin"})
      table["File_" + verb + form] = {0};
    for (const char* form : {"_all", "_at_all"}) table["File_i" + verb + form] = {0};
  }
  return table;
}

}  // namespace

std::string_view matching_name(std::string_view function) {
  if (function.starts_with("PMPI_")) function.remove_prefix(1);
  if (function.ends_with("_c")) function.remove_suffix(2);
  return function;
}

const Routine* find_routine(std::string_view function) {
  static const Table table = make_table();
  if (!is_mpi(function)) return nullptr;
  const auto found = table.find(matching_name(function).substr(4));
  return found != table.end() ? &found->second : nullptr;
}

}  // namespace tutti::analysis
