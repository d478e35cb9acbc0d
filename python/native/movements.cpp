// The collectives that only move tensors.
#include <numeric>

#include "backend.hpp"
#include "group/fusion.hpp"

namespace tutti::python {
namespace {

using c10d::OpType;

/// The root's list of one tensor per rank. Empty on the other ranks, which pass no list or an empty one.
Tensors root_list(const std::vector<Tensors>& lists, bool is_root, int ranks, const at::Tensor& like) {
  if (!is_root) return {};
  TORCH_CHECK_VALUE(lists.size() == 1, "the root needs one list of tensors, not ", lists.size());
  require_list(lists.front(), ranks, like);
  return lists.front();
}

Blocks as_blocks(const std::vector<Buffer>& buffers) { return {.list = buffers.empty() ? nullptr : buffers.data()}; }

/// The bytes for each rank, of a tensor that is split along its first dimension; evenly if there are no `splits`.
std::vector<std::size_t> split_bytes(const at::Tensor& tensor, const std::vector<std::int64_t>& splits, int ranks) {
  const std::int64_t rows = tensor.dim() > 0 ? tensor.size(0) : 1;
  if (splits.empty()) {
    TORCH_CHECK_VALUE(rows % ranks == 0, "a tensor's ", rows, " rows do not divide among ", ranks, " ranks");
    return std::vector<std::size_t>(ranks, tensor.nbytes() / ranks);
  }
  const auto is_in_range = [&](std::int64_t split) { return split >= 0 && split <= rows; };
  TORCH_CHECK_VALUE(std::ssize(splits) == ranks && std::ranges::all_of(splits, is_in_range) &&
                        std::reduce(splits.begin(), splits.end()) == rows,
                    "the splits ", splits, " do not divide ", rows, " rows among ", ranks, " ranks");
  std::vector<std::size_t> bytes(ranks);
  std::ranges::transform(splits, bytes.begin(),
                         [&](std::int64_t split) { return rows > 0 ? tensor.nbytes() / rows * split : 0; });
  return bytes;
}

std::vector<Buffer> cut_up(const Buffer& whole, const std::vector<std::size_t>& lengths) {
  std::vector<Buffer> blocks(lengths.size());
  std::byte* next = whole.data;
  std::ranges::transform(lengths, blocks.begin(), [&](std::size_t bytes) {
    return Buffer{std::exchange(next, next + bytes), bytes};
  });
  return blocks;
}

void gather_each(Group& group, Timeout timeout, Staging& staging, const Tensors& outputs, const Tensors& inputs) {
  const std::vector<Buffer> results = staging.results(outputs);
  std::vector<Operation> operations;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::size_t bytes = inputs[i].nbytes();
    operations.push_back({staging.input(inputs[i], {results[i].data + group.rank() * bytes, bytes}), results[i]});
  }
  run_fused(group, Collective::allgather, operations, timeout);
}

}  // namespace

WorkPointer Backend::barrier(const c10d::BarrierOptions& options) {
  return submit(submission(OpType::BARRIER, "tutti:barrier", {}, options),
                [](JobContext& job) { job.run(Collective::barrier, {}); });
}

/// It always names all ranks that are missing.
void Backend::monitoredBarrier(const c10d::BarrierOptions& options, bool /*waits_for_all*/) {
  submit({OpType::BARRIER, "tutti:monitored_barrier", {}, options.timeout, false}, [](JobContext& job) {
    job.group.monitored_barrier(job.timeout);
  })->wait();
}

WorkPointer Backend::broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) {
  const int root = rank_in_group(options.rootRank, "root");
  return submit(submission(OpType::BROADCAST, "tutti:broadcast", tensors, options),
                [root, tensor = only(tensors)](JobContext& job) {
                  const Buffer buffer =
                      job.group.rank() == root ? job.staging.input(tensor) : job.staging.result(tensor);
                  job.run(Collective::bcast, {.send = {buffer}, .receive = {buffer}, .root = root});
                });
}

WorkPointer Backend::gather(std::vector<Tensors>& outputs, Tensors& inputs, const c10d::GatherOptions& options) {
  const int root = rank_in_group(options.rootRank, "root");
  const Tensors row = root_list(outputs, rank_ == root, size_, only(inputs));
  return submit(
      submission(OpType::GATHER, "tutti:gather", row, options), [root, row, input = inputs.front()](JobContext& job) {
        const std::vector<Buffer> results = job.staging.results(row);
        job.run(Collective::gatherv, {.send = {job.staging.input(input)}, .receive = as_blocks(results), .root = root});
      });
}

WorkPointer Backend::scatter(Tensors& outputs, std::vector<Tensors>& inputs, const c10d::ScatterOptions& options) {
  const int root = rank_in_group(options.rootRank, "root");
  const Tensors row = root_list(inputs, rank_ == root, size_, only(outputs));
  return submit(submission(OpType::SCATTER, "tutti:scatter", outputs, options),
                [root, row, output = outputs.front()](JobContext& job) {
                  const Buffer result = job.staging.result(output);
                  const std::vector<Buffer> blocks = job.staging.inputs(row);
                  job.run(Collective::scatterv, {.send = as_blocks(blocks), .receive = {result}, .root = root});
                });
}

WorkPointer Backend::allgather(std::vector<Tensors>& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) {
  const Tensors row = root_list(outputs, true, size_, only(inputs));
  require_blocks(row[rank_], 1, inputs.front());
  return submit(submission(OpType::ALLGATHER, "tutti:all_gather", row, options),
                [row, input = inputs.front()](JobContext& job) {
                  const std::vector<Buffer> results = job.staging.results(row);
                  const Buffer& own = results[job.group.rank()];
                  const Buffer block = job.staging.input(input, own);
                  job.run(Collective::allgatherv,
                          {.send = {block}, .receive = as_blocks(results), .in_place = block.data == own.data});
                });
}

WorkPointer Backend::_allgather_base(at::Tensor& output, at::Tensor& input, const c10d::AllgatherOptions& options) {
  Tensors outputs = {output};
  Tensors inputs = {input};
  return allgather_into_tensor_coalesced(outputs, inputs, options);
}

WorkPointer Backend::allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                                     const c10d::AllgatherOptions& options) {
  TORCH_CHECK_VALUE(outputs.size() == inputs.size(), "there are ", outputs.size(), " outputs for ", inputs.size(),
                    " inputs");
  for (std::size_t i = 0; i < inputs.size(); ++i) require_blocks(outputs[i], size_, inputs[i]);
  return submit(
      submission(OpType::_ALLGATHER_BASE, "tutti:all_gather", outputs, options),
      [outputs, inputs](JobContext& job) { gather_each(job.group, job.timeout, job.staging, outputs, inputs); });
}

/// `outputs` has a list like `inputs` for each rank.
WorkPointer Backend::allgather_coalesced(std::vector<Tensors>& outputs, Tensors& inputs,
                                         const c10d::AllgatherOptions& options) {
  TORCH_CHECK_VALUE(std::ssize(outputs) == size_, "there are ", outputs.size(), " lists for ", size_, " ranks");
  Tensors all;
  for (const Tensors& list : outputs) {
    TORCH_CHECK_VALUE(list.size() == inputs.size(), "there are ", list.size(), " outputs for ", inputs.size(),
                      " inputs");
    for (std::size_t i = 0; i < inputs.size(); ++i) require_blocks(all.emplace_back(list[i]), 1, inputs[i]);
  }
  return submit(submission(OpType::ALLGATHER_COALESCED, "tutti:all_gather", all, options),
                [outputs, inputs](JobContext& job) {
                  Tensors stacks;
                  for (const at::Tensor& input : inputs)
                    stacks.push_back(at::empty({job.group.size(), input.numel()}, input.options()));
                  gather_each(job.group, job.timeout, job.staging, stacks, inputs);
                  for (int rank = 0; rank < job.group.size(); ++rank) {
                    for (std::size_t i = 0; i < inputs.size(); ++i)
                      outputs[rank][i].copy_(stacks[i][rank].view(outputs[rank][i].sizes()));
                  }
                });
}

WorkPointer Backend::alltoall(Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions& options) {
  TORCH_CHECK_VALUE(!inputs.empty(), "a list has no tensors");
  for (const Tensors* row : {&outputs, &inputs}) require_list(*row, size_, inputs.front());
  return submit(submission(OpType::ALLTOALL, "tutti:all_to_all", outputs, options), [outputs, inputs](JobContext& job) {
    const std::vector<Buffer> results = job.staging.results(outputs);
    const std::vector<Buffer> blocks = job.staging.inputs(inputs);
    job.run(Collective::alltoallv, {.send = as_blocks(blocks), .receive = as_blocks(results)});
  });
}

/// Always an alltoallv, since one rank may pass splits where another splits evenly.
WorkPointer Backend::alltoall_base(at::Tensor& output, at::Tensor& input, std::vector<std::int64_t>& output_splits,
                                   std::vector<std::int64_t>& input_splits, const c10d::AllToAllOptions& options) {
  require_list({output, input}, 2, input);
  const auto body = [output, input, received = split_bytes(output, output_splits, size_),
                     sent = split_bytes(input, input_splits, size_)](JobContext& job) {
    const std::vector<Buffer> results = cut_up(job.staging.result(output), received);
    const std::vector<Buffer> blocks = cut_up(job.staging.input(input), sent);
    job.run(Collective::alltoallv, {.send = as_blocks(blocks), .receive = as_blocks(results)});
  };
  return submit(submission(OpType::ALLTOALL_BASE, "tutti:all_to_all", {output}, options), body);
}

}  // namespace tutti::python
