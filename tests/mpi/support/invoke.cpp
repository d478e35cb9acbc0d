#include "mpi/support/invoke.hpp"

namespace tutti::mpi_test {
namespace {

/// A side in the integer types of one form of the calls.
template <class Count, class Offset>
struct Narrowed {
  explicit Narrowed(const Side& side)
      : count(static_cast<Count>(side.count)),
        count_list(side.counts.begin(), side.counts.end()),
        offset_list(side.displacements.begin(), side.displacements.end()),
        types(side.types.empty() ? nullptr : side.types.data()) {}

  Count count;
  std::vector<Count> count_list;
  std::vector<Offset> offset_list;
  const MPI_Datatype* types;
  const Count* counts = count_list.empty() ? nullptr : count_list.data();
  const Offset* offsets = offset_list.empty() ? nullptr : offset_list.data();
};

#if MPI_VERSION >= 4
#define RETURN_CALL(name, ...)                 \
  if constexpr (sizeof(Count) > sizeof(int)) { \
    return name##_c(__VA_ARGS__);              \
  } else {                                     \
    return name(__VA_ARGS__);                  \
  }
#else
#define RETURN_CALL(name, ...) return name(__VA_ARGS__)
#endif

template <class Count, class Offset>
int invoke_form(Collective collective, const Arguments& arguments) {
  const auto& [send, receive, op, root, comm] = arguments;
  const Narrowed<Count, Offset> s(send);
  const Narrowed<Count, Offset> r(receive);
  const void* from = send.buffer;
  void* to = receive.buffer;
  switch (collective) {
    case Collective::barrier:
      return MPI_Barrier(comm);
    case Collective::bcast:
      RETURN_CALL(MPI_Bcast, to, r.count, receive.type, root, comm);
    case Collective::reduce:
      RETURN_CALL(MPI_Reduce, from, to, r.count, receive.type, op, root, comm);
    case Collective::allreduce:
      RETURN_CALL(MPI_Allreduce, from, to, r.count, receive.type, op, comm);
    case Collective::gather:
      RETURN_CALL(MPI_Gather, from, s.count, send.type, to, r.count, receive.type, root, comm);
    case Collective::gatherv:
      RETURN_CALL(MPI_Gatherv, from, s.count, send.type, to, r.counts, r.offsets, receive.type, root, comm);
    case Collective::scatter:
      RETURN_CALL(MPI_Scatter, from, s.count, send.type, to, r.count, receive.type, root, comm);
    case Collective::scatterv:
      RETURN_CALL(MPI_Scatterv, from, s.counts, s.offsets, send.type, to, r.count, receive.type, root, comm);
    case Collective::allgather:
      RETURN_CALL(MPI_Allgather, from, s.count, send.type, to, r.count, receive.type, comm);
    case Collective::allgatherv:
      RETURN_CALL(MPI_Allgatherv, from, s.count, send.type, to, r.counts, r.offsets, receive.type, comm);
    case Collective::alltoall:
      RETURN_CALL(MPI_Alltoall, from, s.count, send.type, to, r.count, receive.type, comm);
    case Collective::alltoallv:
      RETURN_CALL(MPI_Alltoallv, from, s.counts, s.offsets, send.type, to, r.counts, r.offsets, receive.type, comm);
    case Collective::alltoallw:
      RETURN_CALL(MPI_Alltoallw, from, s.counts, s.offsets, s.types, to, r.counts, r.offsets, r.types, comm);
    case Collective::reduce_scatter:
      RETURN_CALL(MPI_Reduce_scatter, from, to, r.counts, receive.type, op, comm);
    case Collective::reduce_scatter_block:
      RETURN_CALL(MPI_Reduce_scatter_block, from, to, r.count, receive.type, op, comm);
    case Collective::scan:
      RETURN_CALL(MPI_Scan, from, to, r.count, receive.type, op, comm);
    case Collective::exscan:
      RETURN_CALL(MPI_Exscan, from, to, r.count, receive.type, op, comm);
  }
  return MPI_ERR_INTERN;
}

}  // namespace

int invoke(Collective collective, const Arguments& arguments, [[maybe_unused]] bool large_count) {
#if MPI_VERSION >= 4
  if (large_count) return invoke_form<MPI_Count, MPI_Aint>(collective, arguments);
#endif
  return invoke_form<int, int>(collective, arguments);
}

Side side_of_ints(Collective collective, int* buffer, int count, int blocks) {
  Side side{.buffer = buffer, .count = count, .type = MPI_INT};
  const MPI_Aint unit = collective == Collective::alltoallw ? sizeof(int) : 1;
  for (int block = 0; block < blocks; ++block) {
    side.counts.push_back(count);
    side.displacements.push_back(unit * block * count);
    side.types.push_back(MPI_INT);
  }
  return side;
}

bool has_root(Collective collective) {
  return collective == Collective::bcast || collective == Collective::reduce || is_gather(collective) ||
         is_scatter(collective);
}

bool is_gather(Collective collective) { return collective == Collective::gather || collective == Collective::gatherv; }

bool is_scatter(Collective collective) {
  return collective == Collective::scatter || collective == Collective::scatterv;
}

bool is_alltoall(Collective collective) { return name_of(collective).starts_with("alltoall"); }

bool is_reduction(Collective collective) {
  return name_of(collective).find("reduce") != std::string_view::npos || name_of(collective).ends_with("scan");
}

std::vector<Collective> reductions() {
  std::vector<Collective> list(all_collectives.begin(), all_collectives.end());
  std::erase_if(list, [](Collective collective) { return !is_reduction(collective); });
  return list;
}

std::vector<Collective> movements() {
  std::vector<Collective> list(all_collectives.begin(), all_collectives.end());
  std::erase_if(list,
                [](Collective collective) { return is_reduction(collective) || collective == Collective::barrier; });
  return list;
}

}  // namespace tutti::mpi_test
