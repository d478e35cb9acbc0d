#pragma once

#include "mpi/face/requests/later.hpp"

// What the arguments of each collective mean. One description serves the C, large-count and Fortran forms, and with
// the arguments in `request` the nonblocking and the persistent one. It reads only the arguments that the standard
// makes significant on this rank.

namespace tutti::mpi::calls {

using Side = CallBuilder::Side;

inline constexpr auto barrier = [](MPI_Comm comm, auto... request) {
  const int code = serve<Collective::barrier>(comm, request...)([](CallBuilder&) {});
  if (sizeof...(request) == 0 && code == MPI_SUCCESS && runtime->private_comm->barriers_poll())
    runtime->private_comm->poll();
  return code;
};

inline constexpr auto bcast = [](void* data, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm,
                                 auto... request) {
  return serve<Collective::bcast>(comm, request...)([&](CallBuilder& b) {
    b.take_root(root);
    const Buffer buffer = b.buffer(data, count, b.type(type));
    b.call.send = {buffer};
    b.call.receive = {buffer};
    b.block_bytes = buffer.bytes;
  });
};

inline constexpr auto reduce = [](const void* input, void* output, MPI_Count count, MPI_Datatype type, MPI_Op op,
                                  int root, MPI_Comm comm, auto... request) {
  return serve<Collective::reduce>(comm, request...)([&](CallBuilder& b) {
    const Datatype* of = b.take_reduction(op, type);
    const bool is_root = b.take_root(root);
    if (is_root) b.call.receive = {b.buffer(output, count, of)};
    b.call.send = is_root && b.take_in_place(input) ? b.call.receive : Blocks{b.buffer(input, count, of)};
    b.block_bytes = b.call.send.first.bytes;
  });
};

/// Allreduce, Scan and Exscan.
template <Collective collective>
inline constexpr auto reduce_everywhere =
    [](const void* input, void* output, MPI_Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm, auto... request) {
      return serve<collective>(comm, request...)([&](CallBuilder& b) {
        const Datatype* of = b.take_reduction(op, type);
        b.call.send = {b.buffer(b.take_in_place(input) ? output : input, count, of)};
        if (collective != Collective::exscan || b.rank() > 0) b.call.receive = {b.buffer(output, count, of)};
        b.block_bytes = b.call.send.first.bytes;
        if (collective == Collective::exscan)
          b.unused_output_is_input = b.rank() == 0 && input == output && b.block_bytes > 0;
      });
    };

inline constexpr auto allreduce = reduce_everywhere<Collective::allreduce>;
inline constexpr auto scan = reduce_everywhere<Collective::scan>;
inline constexpr auto exscan = reduce_everywhere<Collective::exscan>;

inline constexpr auto reduce_scatter_block = [](const void* input, void* output, MPI_Count count, MPI_Datatype type,
                                                MPI_Op op, MPI_Comm comm, auto... request) {
  return serve<Collective::reduce_scatter_block>(comm, request...)([&](CallBuilder& b) {
    const Datatype* of = b.take_reduction(op, type);
    b.call.send = b.blocks(b.take_in_place(input) ? output : input, count, of);
    b.call.receive = {b.buffer(output, count, of)};
    b.block_bytes = b.call.send.first.bytes;
  });
};

inline constexpr auto reduce_scatter = [](const void* input, void* output, const auto* counts, MPI_Datatype type,
                                          MPI_Op op, MPI_Comm comm, auto... request) {
  return serve<Collective::reduce_scatter>(comm, request...)([&](CallBuilder& b) {
    const Datatype* of = b.take_reduction(op, type);
    const std::ptrdiff_t extent = of != nullptr ? of->extent : 0;
    const void* base = b.take_in_place(input) ? output : input;
    MPI_Count before = 0;
    const auto block = [&](int peer) {
      return b.buffer(base, counts[peer], of, std::exchange(before, before + counts[peer]) * extent);
    };
    b.call.send = b.list(Side::send, block, counts);
    if (counts != nullptr) b.call.receive = {b.buffer(output, counts[b.rank()], of)};
  });
};

inline constexpr auto gather = [](const void* input, MPI_Count send_count, MPI_Datatype send_type, void* output,
                                  MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm, auto... request) {
  return serve<Collective::gather>(comm, request...)([&](CallBuilder& b) {
    const bool is_root = b.take_root(root);
    if (is_root) b.call.receive = b.blocks(output, count, b.type(type));
    b.call.send = {is_root && b.take_in_place(input) ? b.call.receive[root]
                                                     : b.buffer(input, send_count, b.type(send_type))};
    b.block_bytes = b.call.send.first.bytes;
  });
};

inline constexpr auto gatherv = [](const void* input, MPI_Count send_count, MPI_Datatype send_type, void* output,
                                   const auto* counts, const auto* displacements, MPI_Datatype type, int root,
                                   MPI_Comm comm, auto... request) {
  return serve<Collective::gatherv>(comm, request...)([&](CallBuilder& b) {
    const bool is_root = b.take_root(root);
    if (is_root) b.call.receive = b.v_blocks(Side::receive, output, counts, displacements, type);
    b.call.send = {is_root && b.take_in_place(input) ? b.call.receive[root]
                                                     : b.buffer(input, send_count, b.type(send_type))};
  });
};

inline constexpr auto scatter = [](const void* input, MPI_Count count, MPI_Datatype type, void* output,
                                   MPI_Count receive_count, MPI_Datatype receive_type, int root, MPI_Comm comm,
                                   auto... request) {
  return serve<Collective::scatter>(comm, request...)([&](CallBuilder& b) {
    const bool is_root = b.take_root(root);
    if (is_root) b.call.send = b.blocks(input, count, b.type(type));
    b.call.receive = {is_root && b.take_in_place(output) ? b.call.send[root]
                                                         : b.buffer(output, receive_count, b.type(receive_type))};
    b.block_bytes = (is_root ? b.call.send : b.call.receive).first.bytes;
  });
};

inline constexpr auto scatterv = [](const void* input, const auto* counts, const auto* displacements, MPI_Datatype type,
                                    void* output, MPI_Count receive_count, MPI_Datatype receive_type, int root,
                                    MPI_Comm comm, auto... request) {
  return serve<Collective::scatterv>(comm, request...)([&](CallBuilder& b) {
    const bool is_root = b.take_root(root);
    if (is_root) b.call.send = b.v_blocks(Side::send, input, counts, displacements, type);
    b.call.receive = {is_root && b.take_in_place(output) ? b.call.send[root]
                                                         : b.buffer(output, receive_count, b.type(receive_type))};
  });
};

inline constexpr auto allgather = [](const void* input, MPI_Count send_count, MPI_Datatype send_type, void* output,
                                     MPI_Count count, MPI_Datatype type, MPI_Comm comm, auto... request) {
  return serve<Collective::allgather>(comm, request...)([&](CallBuilder& b) {
    b.call.receive = b.blocks(output, count, b.type(type));
    b.call.send = {b.take_in_place(input) ? b.call.receive[b.rank()] : b.buffer(input, send_count, b.type(send_type))};
    b.block_bytes = b.call.send.first.bytes;
  });
};

inline constexpr auto allgatherv = [](const void* input, MPI_Count send_count, MPI_Datatype send_type, void* output,
                                      const auto* counts, const auto* displacements, MPI_Datatype type, MPI_Comm comm,
                                      auto... request) {
  return serve<Collective::allgatherv>(comm, request...)([&](CallBuilder& b) {
    b.call.receive = b.v_blocks(Side::receive, output, counts, displacements, type);
    b.call.send = {b.take_in_place(input) ? b.call.receive[b.rank()] : b.buffer(input, send_count, b.type(send_type))};
  });
};

inline constexpr auto alltoall = [](const void* input, MPI_Count send_count, MPI_Datatype send_type, void* output,
                                    MPI_Count count, MPI_Datatype type, MPI_Comm comm, auto... request) {
  return serve<Collective::alltoall>(comm, request...)([&](CallBuilder& b) {
    b.call.receive = b.blocks(output, count, b.type(type));
    b.call.send = b.take_in_place(input) ? b.call.receive : b.blocks(input, send_count, b.type(send_type));
    b.block_bytes = b.call.send.first.bytes;
  });
};

inline constexpr auto alltoallv = [](const void* input, const auto* send_counts, const auto* send_displacements,
                                     MPI_Datatype send_type, void* output, const auto* counts,
                                     const auto* displacements, MPI_Datatype type, MPI_Comm comm, auto... request) {
  return serve<Collective::alltoallv>(comm, request...)([&](CallBuilder& b) {
    b.call.receive = b.v_blocks(Side::receive, output, counts, displacements, type);
    b.counts_are_shared = send_counts == counts;
    b.call.send = b.take_in_place(input) ? b.call.receive
                                         : b.v_blocks(Side::send, input, send_counts, send_displacements, send_type);
  });
};

inline constexpr auto alltoallw = [](const void* input, const auto* send_counts, const auto* send_displacements,
                                     auto send_types, void* output, const auto* counts, const auto* displacements,
                                     auto types, MPI_Comm comm, auto... request) {
  return serve<Collective::alltoallw>(comm, request...)([&](CallBuilder& b) {
    b.call.receive = b.w_blocks(Side::receive, output, counts, displacements, types);
    b.counts_are_shared = send_counts == counts;
    b.call.send = b.take_in_place(input) ? b.call.receive
                                         : b.w_blocks(Side::send, input, send_counts, send_displacements, send_types);
  });
};

}  // namespace tutti::mpi::calls
