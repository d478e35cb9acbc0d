#include "schedule/catalogue.hpp"

#include "schedule/binary.hpp"
#include "schedule/bruck.hpp"
#include "schedule/chain.hpp"
#include "schedule/grouped.hpp"
#include "schedule/halving.hpp"
#include "schedule/knomial.hpp"
#include "schedule/pairwise.hpp"
#include "schedule/ring.hpp"
#include "schedule/torus.hpp"

namespace tutti {

std::span<const CatalogueEntry> catalogue() {
  using enum Collective;
  static constexpr CatalogueEntry entries[] = {
      {bcast, &knomial_bcast},
      {bcast, &chain_bcast},
      {bcast, &binary_bcast},
      {bcast, &double_bcast},
      {bcast, &torus_bcast},
      {bcast, &grouped_bcast},
      {reduce, &knomial_reduce},
      {reduce, &chain_reduce},
      {reduce, &binary_reduce},
      {reduce, &double_reduce},
      {reduce, &torus_reduce},
      {reduce, &grouped_reduce},
      {allreduce, &doubling_allreduce},
      {allreduce, &halving_allreduce},
      {allreduce, &ring_allreduce},
      {allreduce, &knomial_allreduce},
      {allreduce, &chain_allreduce},
      {allreduce, &binary_allreduce},
      {allreduce, &double_allreduce},
      {allreduce, &torus_allreduce},
      {allreduce, &grouped_allreduce},
      {gather, &knomial_gather},
      {scatter, &knomial_scatter},
      {allgather, &ring_allgather},
      {allgather, &bruck_allgather},
      {allgather, &torus_allgather},
      {alltoall, &pairwise_alltoall},
      {alltoall, &bruck_alltoall},
      {alltoall, &torus_alltoall},
      {alltoall, &grouped_alltoall},
      {reduce_scatter, &ring_reduce_scatter},
      {reduce_scatter, &pairwise_reduce_scatter},
      {reduce_scatter, &doubling_allreduce},
      {reduce_scatter, &torus_reduce_scatter},
      {reduce_scatter, &grouped_reduce_scatter},
      {exscan, &doubling_exscan},
      {exscan, &chain_exscan},
  };
  return entries;
}

}  // namespace tutti
