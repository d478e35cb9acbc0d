#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include "group/group.hpp"
#include "group/queue.hpp"
#include "work.hpp"

namespace tutti::python {

using WorkPointer = c10::intrusive_ptr<c10d::Work>;

/// The process group. Each call checks its arguments, and queues a job that hands its tensors to the engine.
class Backend final : public c10d::Backend {
 public:
  Backend(std::shared_ptr<Group> group, Timeout timeout);
  ~Backend() override;

  /// Calls `visit` with the group, between two collectives.
  void inspect(const std::function<void(const Group&)>& visit);

  // NOLINTBEGIN(readability-identifier-naming, readability-const-return-type): PyTorch's names and types
  const std::string getBackendName() const override { return "tutti"; }
  void setTimeout(std::chrono::milliseconds timeout) override { timeout_ = timeout; }
  void setSequenceNumberForGroup() override {}
  std::uint64_t getSequenceNumberForGroup() override { return calls_; }
  void startCoalescing() override;
  WorkPointer endCoalescing() override;
  void abort() override;
  void shutdown() override;
  bool supportsSplitting() const override { return true; }
  c10::intrusive_ptr<Options> getBackendOptions() override {
    return c10::make_intrusive<Options>(getBackendName(), timeout_.load());
  }
  /// Null on a rank that is not among `ranks`.
  c10::intrusive_ptr<c10d::Backend> split(const c10::intrusive_ptr<c10d::Store>& store, const std::vector<int>& ranks,
                                          const c10::intrusive_ptr<Options>& options) override;
  void monitoredBarrier(const c10d::BarrierOptions& options, bool waits_for_all) override;

  WorkPointer barrier(const c10d::BarrierOptions& options) override;
  WorkPointer broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override;
  WorkPointer gather(std::vector<Tensors>& outputs, Tensors& inputs, const c10d::GatherOptions& options) override;
  WorkPointer scatter(Tensors& outputs, std::vector<Tensors>& inputs, const c10d::ScatterOptions& options) override;
  WorkPointer allgather(std::vector<Tensors>& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override;
  WorkPointer _allgather_base(at::Tensor& output, at::Tensor& input, const c10d::AllgatherOptions& options) override;
  WorkPointer allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                              const c10d::AllgatherOptions& options) override;
  WorkPointer allgather_coalesced(std::vector<Tensors>& outputs, Tensors& inputs,
                                  const c10d::AllgatherOptions& options) override;
  WorkPointer alltoall(Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions& options) override;
  WorkPointer alltoall_base(at::Tensor& output, at::Tensor& input, std::vector<std::int64_t>& output_splits,
                            std::vector<std::int64_t>& input_splits, const c10d::AllToAllOptions& options) override;

  WorkPointer reduce(Tensors& tensors, const c10d::ReduceOptions& options) override;
  WorkPointer allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  WorkPointer allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  WorkPointer allreduce_coalesced(Tensors& tensors, const c10d::AllreduceCoalescedOptions& options) override;
  WorkPointer reduce_scatter(Tensors& outputs, std::vector<Tensors>& inputs,
                             const c10d::ReduceScatterOptions& options) override;
  WorkPointer _reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                                   const c10d::ReduceScatterOptions& options) override;
  WorkPointer reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                              const c10d::ReduceScatterOptions& options) override;

  WorkPointer send(Tensors& tensors, int receiver, int tag) override;
  WorkPointer recv(Tensors& tensors, int sender, int tag) override;
  WorkPointer recvAnysource(Tensors& tensors, int tag) override;
  // NOLINTEND(readability-identifier-naming, readability-const-return-type)

 private:
  /// The group, the timeout and the staging buffers of one queued call.
  struct JobContext {
    Group& group;
    Timeout timeout;
    Staging staging;

    void run(Collective collective, const Call& call) const;
  };

  struct Batch {
    std::vector<WorkPointer> messages;
    std::exception_ptr failure;  ///< of the batch's first failed collective; only jobs use it
  };

  struct Submission {
    c10d::OpType type;
    const char* title;
    Tensors results;
    std::chrono::milliseconds timeout = c10d::kUnsetTimeout;
    bool is_async = true;
  };

  template <class CallOptions>
  static Submission submission(c10d::OpType type, const char* title, Tensors results, const CallOptions& options) {
    return {type, title, std::move(results), options.timeout, options.asyncOp};
  }

  WorkPointer submit(Submission submission, std::function<void(JobContext&)> body);
  WorkPointer transfer(bool is_send, const at::Tensor& tensor, int peer, int tag);
  WorkPointer reduce_all(Submission submission, const c10d::ReduceOp& op);
  std::shared_ptr<Batch> current_batch() const;
  std::shared_ptr<Group> open_group() const;
  int rank_in_group(std::int64_t rank, const char* role) const;
  Combination combination(const c10d::ReduceOp& op, const at::Tensor& like) const { return {op, like, simd_, size_}; }

  mutable std::mutex mutex_;
  std::shared_ptr<Group> group_;  ///< null once it is shut down
  std::shared_ptr<Batch> batch_;  ///< while calls are being coalesced
  std::shared_ptr<JobQueue> queue_ = std::make_shared<JobQueue>();
  std::atomic<Timeout> timeout_;
  std::atomic<std::uint64_t> calls_ = 0;
  Simd simd_;
  pid_t process_;
};

}  // namespace tutti::python
