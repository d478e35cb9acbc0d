#include "coll/select/algorithms.hpp"

#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "coll/brake.hpp"
#include "coll/select/hier_algorithms.hpp"
#include "coll/shm/barrier/dissemination.hpp"
#include "coll/shm/barrier/flag.hpp"
#include "coll/shm/barrier/tree.hpp"
#include "coll/shm/reduction/direct.hpp"
#include "coll/shm/reduction/doubling.hpp"
#include "coll/shm/reduction/flag.hpp"
#include "coll/shm/reduction/multileader.hpp"
#include "coll/shm/reduction/sliced.hpp"
#include "coll/shm/reduction/staged.hpp"
#include "coll/shm/reduction/tree.hpp"
#include "coll/shm/transfer/cma.hpp"
#include "coll/shm/transfer/direct.hpp"
#include "coll/shm/transfer/flag.hpp"
#include "coll/shm/transfer/morton.hpp"
#include "coll/shm/transfer/staged.hpp"
#include "coll/shm/transfer/tree.hpp"
#include "kernels/simd.hpp"

namespace tutti {
namespace {

using C = Collective;

constexpr TableEntry table[] = {
    {C::barrier, &flag_barrier},
    {C::barrier, &dissemination_barrier},
    {C::barrier, &tree_barrier},
    {C::bcast, &flag_transfer<C::bcast>},
    {C::bcast, &staged_transfer<C::bcast>},
    {C::bcast, &tree_bcast},
    {C::bcast, &direct_transfer<C::bcast>},
    {C::bcast, &cma_transfer<C::bcast>},
    {C::reduce, &flag_reduction<C::reduce>},
    {C::reduce, &staged_reduction<C::reduce>},
    {C::reduce, &sliced_reduction<C::reduce>},
    {C::reduce, &gated_sliced_reduction<C::reduce>},
    {C::reduce, &tree_reduction<C::reduce>},
    {C::reduce, &multileader_reduction<C::reduce>},
    {C::reduce, &direct_reduction<C::reduce>},
    {C::allreduce, &flag_reduction<C::allreduce>},
    {C::allreduce, &staged_reduction<C::allreduce>},
    {C::allreduce, &sliced_reduction<C::allreduce>},
    {C::allreduce, &gated_sliced_reduction<C::allreduce>},
    {C::allreduce, &tree_reduction<C::allreduce>},
    {C::allreduce, &multileader_reduction<C::allreduce>},
    {C::allreduce, &direct_reduction<C::allreduce>},
    {C::gather, &flag_transfer<C::gather>},
    {C::gather, &staged_transfer<C::gather>},
    {C::gather, &direct_transfer<C::gather>},
    {C::gather, &cma_transfer<C::gather>},
    {C::gatherv, &staged_vector_transfer<C::gather>},
    {C::gatherv, &direct_transfer<C::gather>},
    {C::gatherv, &cma_transfer<C::gather>},
    {C::scatter, &flag_transfer<C::scatter>},
    {C::scatter, &staged_transfer<C::scatter>},
    {C::scatter, &direct_transfer<C::scatter>},
    {C::scatter, &cma_transfer<C::scatter>},
    {C::scatterv, &staged_vector_transfer<C::scatter>},
    {C::scatterv, &direct_transfer<C::scatter>},
    {C::scatterv, &cma_transfer<C::scatter>},
    {C::allgather, &flag_transfer<C::allgather>},
    {C::allgather, &staged_transfer<C::allgather>},
    {C::allgather, &gated_transfer<C::allgather>},
    {C::allgather, &direct_transfer<C::allgather>},
    {C::allgather, &morton_transfer<C::allgather>},
    {C::allgather, &cma_transfer<C::allgather>},
    {C::allgatherv, &staged_vector_transfer<C::allgather>},
    {C::allgatherv, &gated_transfer<C::allgather>},
    {C::allgatherv, &direct_transfer<C::allgather>},
    {C::allgatherv, &cma_transfer<C::allgather>},
    {C::alltoall, &flag_transfer<C::alltoall>},
    {C::alltoall, &staged_transfer<C::alltoall>},
    {C::alltoall, &gated_transfer<C::alltoall>},
    {C::alltoall, &direct_transfer<C::alltoall>},
    {C::alltoall, &morton_transfer<C::alltoall>},
    {C::alltoall, &cma_transfer<C::alltoall>},
    {C::alltoallv, &staged_vector_transfer<C::alltoall>},
    {C::alltoallv, &gated_transfer<C::alltoall>},
    {C::alltoallv, &direct_transfer<C::alltoall>},
    {C::alltoallv, &cma_transfer<C::alltoall>},
    {C::alltoallw, &staged_vector_transfer<C::alltoall>},
    {C::alltoallw, &gated_transfer<C::alltoall>},
    {C::alltoallw, &direct_transfer<C::alltoall>},
    {C::alltoallw, &cma_transfer<C::alltoall>},
    {C::reduce_scatter, &staged_reduction<C::reduce_scatter>},
    {C::reduce_scatter, &gated_reduction<C::reduce_scatter>},
    {C::reduce_scatter, &direct_reduction<C::reduce_scatter>},
    {C::reduce_scatter_block, &flag_reduction<C::reduce_scatter>},
    {C::reduce_scatter_block, &staged_reduction<C::reduce_scatter>},
    {C::reduce_scatter_block, &gated_reduction<C::reduce_scatter>},
    {C::reduce_scatter_block, &direct_reduction<C::reduce_scatter>},
    {C::scan, &flag_reduction<C::scan>},
    {C::scan, &staged_reduction<C::scan>},
    {C::scan, &gated_reduction<C::scan>},
    {C::scan, &direct_reduction<C::scan>},
    {C::scan, &doubling_scan<C::scan>},
    {C::exscan, &flag_reduction<C::exscan>},
    {C::exscan, &staged_reduction<C::exscan>},
    {C::exscan, &gated_reduction<C::exscan>},
    {C::exscan, &direct_reduction<C::exscan>},
    {C::exscan, &doubling_scan<C::exscan>},
};

template <std::size_t entry>
Result run_entry_braked(Context& context, const Call& call) {
  return run_braked(context.brake, entry, call, [&] { return table[entry].algorithm->run(context, call); });
}

}  // namespace

decltype(Algorithm::run) braked_run(std::size_t wanted) {
  return [&]<std::size_t... entry>(std::index_sequence<entry...>) {
    return std::array{run_entry_braked<entry>...}[wanted];
  }
  (std::make_index_sequence<std::size(table)>());
}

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
  check_hier_team_settings(settings);
  for (const Collective collective : all_collectives) {
    const std::string& name = settings.algorithm[index_of(collective)];
    if (name != "auto" && name != "host") find_algorithm(collective, name);
  }
}

}  // namespace tutti
