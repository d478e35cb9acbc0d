#include "team/algorithms.hpp"

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "kernels/simd.hpp"
#include "node/barrier/dissemination.hpp"
#include "node/barrier/flag.hpp"
#include "node/reduction/flag.hpp"
#include "node/reduction/sliced.hpp"
#include "node/reduction/staged.hpp"
#include "node/transfer/flag.hpp"
#include "node/transfer/staged.hpp"

namespace tutti {
namespace {

using C = Collective;

constexpr TableEntry table[] = {
    {C::barrier, &flag_barrier},
    {C::barrier, &dissemination_barrier},
    {C::bcast, &flag_transfer<C::bcast>},
    {C::bcast, &staged_transfer<C::bcast>},
    {C::reduce, &flag_reduction<C::reduce>},
    {C::reduce, &staged_reduction<C::reduce>},
    {C::reduce, &sliced_reduction<C::reduce>},
    {C::allreduce, &flag_reduction<C::allreduce>},
    {C::allreduce, &staged_reduction<C::allreduce>},
    {C::allreduce, &sliced_reduction<C::allreduce>},
    {C::gather, &flag_transfer<C::gather>},
    {C::gather, &staged_transfer<C::gather>},
    {C::gatherv, &staged_transfer<C::gather>},
    {C::scatter, &flag_transfer<C::scatter>},
    {C::scatter, &staged_transfer<C::scatter>},
    {C::scatterv, &staged_transfer<C::scatter>},
    {C::allgather, &flag_transfer<C::allgather>},
    {C::allgather, &staged_transfer<C::allgather>},
    {C::allgatherv, &staged_transfer<C::allgather>},
    {C::alltoall, &flag_transfer<C::alltoall>},
    {C::alltoall, &staged_transfer<C::alltoall>},
    {C::alltoallv, &staged_transfer<C::alltoall>},
    {C::alltoallw, &staged_transfer<C::alltoall>},
    {C::reduce_scatter, &staged_reduction<C::reduce_scatter>},
    {C::reduce_scatter_block, &flag_reduction<C::reduce_scatter>},
    {C::reduce_scatter_block, &staged_reduction<C::reduce_scatter>},
    {C::scan, &flag_reduction<C::scan>},
    {C::scan, &staged_reduction<C::scan>},
    {C::exscan, &flag_reduction<C::exscan>},
    {C::exscan, &staged_reduction<C::exscan>},
};

}  // namespace

std::span<const TableEntry> algorithm_table() { return table; }

const TableEntry& find_algorithm(Collective collective, std::string_view name) {
  std::vector<std::string_view> known = {"auto", "host"};
  for (const TableEntry& entry : table) {
    if (entry.collective != collective) continue;
    if (entry.algorithm->name == name) return entry;
    known.push_back(entry.algorithm->name);
  }
  throw Error(std::string(name_of(collective)) + " cannot be '" + std::string(name) + "'; use one of " +
              join(known, ", "));
}

void check_settings(const Settings& settings) {
  choose_simd(settings.simd);
  for (const Collective collective : all_collectives) {
    const std::string& name = settings.algorithm[index_of(collective)];
    if (name != "auto" && name != "host") find_algorithm(collective, name);
  }
}

}  // namespace tutti
