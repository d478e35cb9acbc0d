// The collectives that combine tensors.
#include "backend.hpp"
#include "base/error.hpp"
#include "group/fusion.hpp"

namespace tutti::python {
namespace {

using c10d::OpType;

void finish_all(Staging& staging, const std::vector<Combination>& combinations, const Tensors& results) {
  std::exchange(staging, {}).deliver();
  for (std::size_t i = 0; i < results.size(); ++i) combinations[i].finish(results[i]);
}

/// Concatenates all ranks' tensors along their first dimension. `rows` has each rank's length in that dimension.
at::Tensor gather_rows(Group& group, Timeout timeout, Staging& staging, const at::Tensor& own,
                       const std::vector<std::int64_t>& rows) {
  std::vector<std::int64_t> shape = own.sizes().vec();
  shape[0] = std::reduce(rows.begin(), rows.end());
  at::Tensor all = at::empty(shape, own.options());
  const std::vector<Buffer> results = staging.results(all.split_with_sizes(rows));
  group.run({Collective::allgatherv, 0, {.send = {staging.input(own)}, .receive = {.list = results.data()}}}, timeout);
  return all;
}

/// How many entries each rank's sparse tensor has. Throws Error unless the tensors are otherwise alike.
std::vector<std::int64_t> gather_entry_counts(Group& group, Timeout timeout, Staging& staging, const at::Tensor& own) {
  const auto form = static_cast<std::int64_t>(c10::get_hash(own.sizes(), own.sparse_dim(), own.scalar_type()));
  const at::Tensor all = gather_rows(group, timeout, staging, at::tensor({own._nnz(), form}, at::kLong).view({1, 2}),
                                     std::vector<std::int64_t>(group.size(), 1));
  const auto rows = all.accessor<std::int64_t, 2>();
  std::vector<std::int64_t> counts(group.size());
  for (int rank = 0; rank < group.size(); ++rank) {
    if (rows[rank][1] != rows[0][1])
      throw Error("the sparse tensors of ranks 0 and " + std::to_string(rank) + " differ in shape, sparse_dim or type");
    counts[rank] = rows[rank][0];
  }
  return counts;
}

}  // namespace

WorkPointer Backend::reduce(Tensors& tensors, const c10d::ReduceOptions& options) {
  const int root = rank_in_group(options.rootRank, "root");
  const auto body = [root, tensor = only(tensors),
                     how = combination(options.reduceOp, only(tensors))](JobContext& job) {
    const bool is_root = job.group.rank() == root;
    const Buffer result = is_root ? job.staging.in_place(tensor) : Buffer{};
    const bool in_place = is_root && !how.scales_inputs();
    const Buffer input = in_place ? result : job.staging.input(tensor, how);
    job.run(Collective::reduce, {{input}, {result}, how.reduction(), root, in_place});
    if (is_root) finish_all(job.staging, {how}, {tensor});
  };
  return submit(submission(OpType::REDUCE, "tutti:reduce", tensors, options), body);
}

WorkPointer Backend::reduce_all(Submission submission, const c10d::ReduceOp& op) {
  const Tensors tensors = submission.results;
  require_dense(tensors);
  std::vector<Combination> combinations;
  for (const at::Tensor& tensor : tensors) combinations.push_back(combination(op, tensor));
  return submit(std::move(submission), [tensors, combinations](JobContext& job) {
    std::vector<Operation> operations;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const Combination& how = combinations[i];
      const Buffer result = job.staging.in_place(tensors[i]);
      operations.push_back(
          {how.scales_inputs() ? job.staging.input(tensors[i], how) : result, result, how.reduction()});
    }
    run_fused(job.group, Collective::allreduce, operations, job.timeout);
    finish_all(job.staging, combinations, tensors);
  });
}

WorkPointer Backend::allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) {
  if (tensors.size() == 1 && tensors.front().is_sparse()) return allreduce_sparse(tensors, options);
  return reduce_all(submission(OpType::ALLREDUCE, "tutti:all_reduce", {only(tensors)}, options), options.reduceOp);
}

WorkPointer Backend::allreduce_coalesced(Tensors& tensors, const c10d::AllreduceCoalescedOptions& options) {
  return reduce_all(submission(OpType::ALLREDUCE_COALESCED, "tutti:all_reduce", tensors, options), options.reduceOp);
}

/// Every rank gathers all ranks' entries, and adds them up in the same order.
WorkPointer Backend::allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) {
  TORCH_CHECK_VALUE(tensors.size() == 1 && tensors.front().is_sparse() && tensors.front().is_cpu(),
                    "this takes one sparse tensor on the CPU");
  TORCH_CHECK_VALUE(options.reduceOp.op_ == c10d::ReduceOp::SUM, "sparse tensors take only ReduceOp.SUM");
  return submit(submission(OpType::_ALLREDUCE_SPARSE, "tutti:all_reduce", tensors, options), [tensor = tensors.front()](
                                                                                                 JobContext& job) {
    const at::Tensor own = tensor.coalesce();
    const std::vector<std::int64_t> counts = gather_entry_counts(job.group, job.timeout, job.staging, own);
    const at::Tensor indices = gather_rows(job.group, job.timeout, job.staging, own._indices().t(), counts).t();
    const at::Tensor values = gather_rows(job.group, job.timeout, job.staging, own._values(), counts);
    tensor.copy_(at::_sparse_coo_tensor_unsafe(indices, values, tensor.sizes(), tensor.options()).coalesce());
  });
}

WorkPointer Backend::reduce_scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                                    const c10d::ReduceScatterOptions& options) {
  TORCH_CHECK_VALUE(inputs.size() == 1, "this takes one list of tensors, not ", inputs.size());
  require_list(inputs.front(), size_, only(outputs));
  require_blocks(inputs.front()[rank_], 1, outputs.front());
  const auto body = [outputs, row = inputs.front(),
                     how = combination(options.reduceOp, outputs.front())](JobContext& job) {
    const Buffer result = job.staging.result(outputs.front());
    std::vector<Buffer> blocks;
    for (const at::Tensor& input : row) blocks.push_back(job.staging.input(input, how));
    job.run(Collective::reduce_scatter, {{.list = blocks.data()}, {result}, how.reduction()});
    finish_all(job.staging, {how}, outputs);
  };
  return submit(submission(OpType::REDUCE_SCATTER, "tutti:reduce_scatter", outputs, options), body);
}

WorkPointer Backend::_reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                                          const c10d::ReduceScatterOptions& options) {
  Tensors outputs = {output};
  Tensors inputs = {input};
  return reduce_scatter_tensor_coalesced(outputs, inputs, options);
}

WorkPointer Backend::reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                                     const c10d::ReduceScatterOptions& options) {
  TORCH_CHECK_VALUE(outputs.size() == inputs.size(), "there are ", outputs.size(), " outputs for ", inputs.size(),
                    " inputs");
  std::vector<Combination> combinations;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require_blocks(inputs[i], size_, outputs[i]);
    combinations.push_back(combination(options.reduceOp, inputs[i]));
  }
  const auto body = [outputs, inputs, combinations](JobContext& job) {
    const std::vector<Buffer> results = job.staging.results(outputs);
    std::vector<Operation> operations;
    for (std::size_t i = 0; i < inputs.size(); ++i)
      operations.push_back({job.staging.input(inputs[i], combinations[i]), results[i], combinations[i].reduction()});
    run_fused(job.group, Collective::reduce_scatter_block, operations, job.timeout);
    finish_all(job.staging, combinations, outputs);
  };
  return submit(submission(OpType::_REDUCE_SCATTER_BASE, "tutti:reduce_scatter", outputs, options), body);
}

}  // namespace tutti::python
