#pragma once

#include <type_traits>

#include "mpi/collective_prototypes.hpp"
#include "mpi/face/host.hpp"

// The prototypes of the intercepted calls that an mpi.h may lack, derived from those that it has.

#if MPI_VERSION < 4
TUTTI_COLLECTIVES(_c, MPI_Count, MPI_Aint)
#endif

namespace tutti::mpi {

template <class Prototype>
struct Forms;

template <class... Parameters>
struct Forms<int(Parameters...)> {
  using Nonblocking = int(Parameters..., MPI_Request*);
  using Persistent = int(Parameters..., MPI_Info, MPI_Request*);
  using WithIntCounts = int(std::conditional_t<std::is_same_v<Parameters, MPI_Count>, int, Parameters>...);
};

/// The plain and the large-count prototype of a call.
template <class PlainPrototype, class LargePrototype>
struct Counted {
  using Plain = PlainPrototype;
  using Large = LargePrototype;
};

template <class Blocking>
using Nonblocking = Counted<typename Forms<typename Blocking::Plain>::Nonblocking,
                            typename Forms<typename Blocking::Large>::Nonblocking>;
template <class Blocking>
using Persistent =
    Counted<typename Forms<typename Blocking::Plain>::Persistent, typename Forms<typename Blocking::Large>::Persistent>;

template <const auto& function>
using PrototypeOf = std::remove_reference_t<decltype(function)>;
template <const auto& function>
using MessagePrototypes = Counted<typename Forms<PrototypeOf<function>>::WithIntCounts, PrototypeOf<function>>;

namespace prototypes {

template <class Count>
using NeighborAlltoallw = int(const void*, const Count*, const MPI_Aint*, const MPI_Datatype*, void*, const Count*,
                              const MPI_Aint*, const MPI_Datatype*, MPI_Comm);

template <class Count>
using Send = int(const void*, Count, MPI_Datatype, int, int, MPI_Comm);

using send = Counted<Send<int>, Send<MPI_Count>>;
using neighbor_allgather = Counted<decltype(PMPI_Allgather), decltype(PMPI_Allgather_c)>;
using neighbor_allgatherv = Counted<decltype(PMPI_Allgatherv), decltype(PMPI_Allgatherv_c)>;
using neighbor_alltoall = neighbor_allgather;
using neighbor_alltoallv = Counted<decltype(PMPI_Alltoallv), decltype(PMPI_Alltoallv_c)>;
using neighbor_alltoallw = Counted<NeighborAlltoallw<int>, NeighborAlltoallw<MPI_Count>>;

}  // namespace prototypes
}  // namespace tutti::mpi
