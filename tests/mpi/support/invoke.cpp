#include "mpi/support/invoke.hpp"

#include "mpi/support/harness.hpp"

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

/// Runs a request from a call that returned `code`.
int finish(int code, MPI_Request& request) {
  if (code == MPI_SUCCESS && options().form == Form::persistent) code = MPI_Start(&request);
  if (code == MPI_SUCCESS) code = MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
  return code;
}

#if MPI_VERSION >= 4
#define RETURN_PERSISTENT(name, ...) \
  if (options().form == Form::persistent) return finish(name(__VA_ARGS__, MPI_INFO_NULL, &request), request)
#else
#define RETURN_PERSISTENT(...)
#endif

#define RETURN_FORM(Name, name, c, ...)                                \
  RETURN_PERSISTENT(MPI_##Name##_init##c, __VA_ARGS__);                \
  return options().form == Form::blocking ? MPI_##Name##c(__VA_ARGS__) \
                                          : finish(MPI_I##name##c(__VA_ARGS__, &request), request)

#if MPI_VERSION >= 4
#define RETURN_CALL(Name, name, ...)           \
  if constexpr (sizeof(Count) > sizeof(int)) { \
    RETURN_FORM(Name, name, _c, __VA_ARGS__);  \
  } else {                                     \
    RETURN_FORM(Name, name, , __VA_ARGS__);    \
  }
#else
#define RETURN_CALL(Name, name, ...) RETURN_FORM(Name, name, , __VA_ARGS__)
#endif

template <class Count, class Offset>
int invoke_form(Collective collective, const Arguments& arguments) {
  const auto& [send, receive, op, root, comm] = arguments;
  const Narrowed<Count, Offset> s(send);
  const Narrowed<Count, Offset> r(receive);
  const void* from = send.buffer;
  void* to = receive.buffer;
  MPI_Request request = MPI_REQUEST_NULL;
  switch (collective) {
    case Collective::barrier:
      RETURN_FORM(Barrier, barrier, , comm);
    case Collective::bcast:
      RETURN_CALL(Bcast, bcast, to, r.count, receive.type, root, comm);
    case Collective::reduce:
      RETURN_CALL(Reduce, reduce, from, to, r.count, receive.type, op, root, comm);
    case Collective::allreduce:
      RETURN_CALL(Allreduce, allreduce, from, to, r.count, receive.type, op, comm);
    case Collective::gather:
      RETURN_CALL(Gather, gather, from, s.count, send.type, to, r.count, receive.type, root, comm);
    case Collective::gatherv:
      RETURN_CALL(Gatherv, gatherv, from, s.count, send.type, to, r.counts, r.offsets, receive.type, root, comm);
    case Collective::scatter:
      RETURN_CALL(Scatter, scatter, from, s.count, send.type, to, r.count, receive.type, root, comm);
    case Collective::scatterv:
      RETURN_CALL(Scatterv, scatterv, from, s.counts, s.offsets, send.type, to, r.count, receive.type, root, comm);
    case Collective::allgather:
      RETURN_CALL(Allgather, allgather, from, s.count, send.type, to, r.count, receive.type, comm);
    case Collective::allgatherv:
      RETURN_CALL(Allgatherv, allgatherv, from, s.count, send.type, to, r.counts, r.offsets, receive.type, comm);
    case Collective::alltoall:
      RETURN_CALL(Alltoall, alltoall, from, s.count, send.type, to, r.count, receive.type, comm);
    case Collective::alltoallv:
      RETURN_CALL(Alltoallv, alltoallv, from, s.counts, s.offsets, send.type, to, r.counts, r.offsets, receive.type,
                  comm);
    case Collective::alltoallw:
      RETURN_CALL(Alltoallw, alltoallw, from, s.counts, s.offsets, s.types, to, r.counts, r.offsets, r.types, comm);
    case Collective::reduce_scatter:
      RETURN_CALL(Reduce_scatter, reduce_scatter, from, to, r.counts, receive.type, op, comm);
    case Collective::reduce_scatter_block:
      RETURN_CALL(Reduce_scatter_block, reduce_scatter_block, from, to, r.count, receive.type, op, comm);
    case Collective::scan:
      RETURN_CALL(Scan, scan, from, to, r.count, receive.type, op, comm);
    case Collective::exscan:
      RETURN_CALL(Exscan, exscan, from, to, r.count, receive.type, op, comm);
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

bool is_gather(Collective collective) { return collective == Collective::gather || collective == Collective::gatherv; }

bool is_scatter(Collective collective) {
  return collective == Collective::scatter || collective == Collective::scatterv;
}

bool is_alltoall(Collective collective) { return name_of(collective).starts_with("alltoall"); }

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
