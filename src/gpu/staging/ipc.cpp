#include "gpu/staging/ipc.hpp"

#include "coll/select/algorithms.hpp"
#include "gpu/gpu_team.hpp"

namespace tutti::mpi {
namespace {

/// A step of the pipeline then takes long beside the barrier that ends it.
constexpr std::size_t usual_segment_bytes = 16 * mib;

class TeamBarrier final : public gpu::HostBarrier {
 public:
  explicit TeamBarrier(Context& context) : channel_(context.channel), barrier_(context.barrier) {}

  int rank() const override { return channel_.rank(); }
  int size() const override { return channel_.size(); }
  bool pass(bool flag_bit) override { return channel_.wait(barrier_.pass(flag_bit)); }
  std::byte* own_shared_area() override { return channel_.offer_scratch().packed_input; }
  const std::byte* shared_area_of(int peer) override { return channel_.scratch_of(peer).packed_input; }

 private:
  Channel& channel_;
  TreeBarrier& barrier_;
};

gpu::Job::Side job_side(const DeviceBuffers& buffers, const DeviceBuffers::Side& side) {
  const DeviceBuffers::Block first = side.blocks > 0 ? buffers.block(side, 0) : DeviceBuffers::Block{};
  if (first.type == nullptr) return {};
  return {first.buffer(), side.blocks > 1 ? first.count * first.type->extent : 0, side.blocks};
}

/// False unless the kernel has the operator and the type.
bool add_reduction(const DecodedCall& call, gpu::Job& job) {
  const Datatype& type = *call.send.type;
  if (call.data.reduction.kernel == nullptr || type.has_negative_true) return false;
  job.op = static_cast<Operator>(call.data.op);
  job.element = type.element;
  if (job.op == Operator::sum && type.element == Element::complex_f32) job.element = Element::f32;
  if (job.op == Operator::sum && type.element == Element::complex_f64) job.element = Element::f64;
  if (job.collective == Collective::reduce_scatter) {
    std::size_t end = 0;
    for (int rank = 0; rank < call.size; ++rank) job.block_ends.push_back(end += call.data.send[rank].bytes);
    job.input = {{job.input.first.data, end}};
    job.output.first.bytes = call.data.receive.first.bytes;
  }
  return gpu::can_reduce(job.element);
}

std::optional<gpu::Job> job_of(const DecodedCall& call, const DeviceBuffers& buffers) {
  using enum Collective;
  const Collective collective = call.signature.collective;
  gpu::Job job{.collective = plain_form(collective),
               .input = job_side(buffers, buffers.send),
               .output = job_side(buffers, buffers.receive)};
  if (buffers.is_in_place && collective != bcast)
    job.input = collective == allgather ? gpu::Job::Side{call.data.send.first} : job.output;
  switch (collective) {
    case bcast:
      job.root = call.data.root;
      return job;
    case allgather:
    case alltoall:
      return job.input.first.bytes == job.output.first.bytes ? std::optional(job) : std::nullopt;
    case allreduce:
    case reduce_scatter:
    case reduce_scatter_block:
      return add_reduction(call, job) ? std::optional(job) : std::nullopt;
    default:
      return std::nullopt;
  }
}

/// The GPU that has all the call's data, or null.
gpu::Gpu* sole_gpu(const DeviceBuffers& buffers) {
  gpu::Gpu* gpu = buffers.send.gpu != nullptr ? buffers.send.gpu : buffers.receive.gpu;
  for (const DeviceBuffers::Side* side : {&buffers.send, &buffers.receive}) {
    if (side->gpu != gpu && job_side(buffers, *side).first.bytes > 0) return nullptr;
  }
  return gpu->has_kernels() ? gpu : nullptr;
}

}  // namespace

bool serve_over_ipc(DecodedCall& call, const DeviceBuffers& buffers, const Plan::Choice& choice) {
  const Settings& settings = runtime->settings;
  const Collective collective = call.signature.collective;
  Communicator& communicator = *call.communicator;
  if (buffers.straddles || call.size < 2 || call.size > gpu::most_ranks || settings.gpu_ipc_bytes == 0 ||
      settings.algorithm_for(collective) != "auto" || (communicator.gpu_team && communicator.gpu_team->is_disabled()))
    return false;
  // Ranks with other buffers must answer the vote, and reduce in rank order as the kernel does.
  Context& context = communicator.team->context();
  if (context.wide || algorithm_table()[choice.entry].algorithm->traits.regroups) return false;

  gpu::Gpu* gpu = sole_gpu(buffers);
  const std::optional<gpu::Job> job = gpu != nullptr ? job_of(call, buffers) : std::nullopt;
  if (!job ||
      (job->block_ends.empty() ? job->output.first.bytes : job->block_ends.back() / call.size) < settings.gpu_ipc_bytes)
    return false;
  if (!communicator.gpu_team) {
    communicator.gpu_team = std::make_shared<gpu::GpuTeam>(
        devices->gpus->driver, settings.segment_bytes != 0 ? settings.segment_bytes : usual_segment_bytes);
  }

  context.channel.begin_call({collective, call.data});
  if (!context.channel.wait(context.vote.ask(Question::device, true))) return false;
  try {
    TeamBarrier barrier(context);
    if (!communicator.gpu_team->run(barrier, *gpu, *job)) return false;
  } catch (const std::exception&) {
    context.channel.finish_call();
    throw;
  }
  context.channel.finish_call();
  ++gpu->counts.over_ipc[index_of(collective)];
  call.path = {Path::Kind::over_ipc};
  return true;
}

}  // namespace tutti::mpi
