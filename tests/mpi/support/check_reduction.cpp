#include "mpi/support/check.hpp"

namespace tutti::mpi_test {
namespace {

/// The result takes in the ranks below this number.
int contributors(const Call& call) {
  const int me = rank_in(call.comm);
  if (call.collective == Collective::scan) return me + 1;
  if (call.collective == Collective::exscan) return me;
  return call.collective == Collective::reduce && me != call.root ? 0 : size_of(call.comm);
}

Bytes fold_in_rank_order(const Operation& operation, int ranks, std::uint64_t seed, std::size_t count) {
  Bytes result = operation.input(0, seed, count);
  for (int rank = 1; rank < ranks; ++rank) {
    Bytes next = operation.input(rank, seed, count);
    operation.combine(result, next);
    result.swap(next);
  }
  operation.normalize(result);
  return result;
}

}  // namespace

Path check_reduction(const Call& call, std::size_t count, const Operation& operation) {
  const int me = rank_in(call.comm);
  const std::uint64_t seed = seed_of(call, count);
  const bool scatters = name_of(call.collective).starts_with("reduce_scatter");
  const bool has_output = call.collective != Collective::reduce || me == call.root;
  const bool in_place = call.in_place && has_output;

  std::vector<MPI_Count> counts;
  Bytes input;
  Block input_block{.type = operation.type};
  for (int block = 0; block < (scatters ? size_of(call.comm) : 1); ++block) {
    const std::size_t elements =
        call.collective == Collective::reduce_scatter ? count * block_weight(mix(seed, block)) : count;
    const Bytes part = operation.input(me, seed + block, elements);
    input.insert(input.end(), part.begin(), part.end());
    counts.push_back(static_cast<MPI_Count>(elements));
    input_block.count += static_cast<int>(elements);
  }
  const int my_block = scatters ? me : 0;
  const Block output_block{.count = static_cast<int>(counts[my_block]), .type = operation.type};

  // Both buffers share the datatype, so it can hold absolute addresses only if there is just one.
  Placement placement = call.placement;
  placement.bottom = placement.bottom && (in_place || !has_output);
  Buffer source({input_block}, placement, filler_for(me, false));
  Buffer target({output_block}, placement, filler_for(me, true));
  source.write(input_block, input);
  Buffer& output = in_place ? source : target;

  const Arguments arguments{.send = {.buffer = in_place ? MPI_IN_PLACE : source.address()},
                            .receive = {.buffer = has_output ? output.address() : nullptr,
                                        .count = static_cast<MPI_Count>(count),
                                        .type = source.type_for_call(operation.type),
                                        .counts = counts},
                            .op = operation.op,
                            .root = call.root,
                            .comm = call.comm};
  const std::string description = describe(call) + ", " + operation.name + ", count " + std::to_string(count);
  const Path path = invoke_checked(call, arguments, description);

  if (const int ranks = contributors(call); ranks > 0) {
    Bytes result = output.read(output_block);
    operation.normalize(result);
    report(description, "the result",
           difference(result, fold_in_rank_order(operation, ranks, seed + my_block, output_block.count)));
  }
  // Exscan leaves rank 0's buffer alone when that holds its input.
  if (!in_place || contributors(call) == 0)
    report(description, "the input", difference(source.read(input_block), input));
  report(description, "the input's buffer", source.find_stray_write());
  report(description, "the receive buffer", target.find_stray_write());
  return path;
}

}  // namespace tutti::mpi_test
