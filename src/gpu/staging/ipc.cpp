#include "gpu/staging/ipc.hpp"

#include "coll/select/algorithms.hpp"
#include "gpu/gpu_team.hpp"
#include "mpi/serve/serve.hpp"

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
    for (int rank = 0; rank < call.size; ++rank)
      end = job.slices.emplace_back(Span{end, call.data.send[rank].bytes}).end();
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
               .output = job_side(buffers, buffers.receive),
               .is_in_place = buffers.is_in_place};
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
  return gpu != nullptr && !buffers.straddles && gpu->has_kernels() ? gpu : nullptr;
}

std::size_t longer_buffer_bytes(const gpu::Job& job) {
  return std::max(job.input.first.bytes * job.input.blocks, job.output.first.bytes * job.output.blocks);
}

gpu::GpuTeam& gpu_team_of(Communicator& communicator) {
  const std::size_t segment_bytes = runtime->settings.segment_bytes;
  if (!communicator.gpu_team) {
    communicator.gpu_team =
        std::make_shared<gpu::GpuTeam>(devices->gpus->driver, segment_bytes != 0 ? segment_bytes : usual_segment_bytes);
  }
  return *communicator.gpu_team;
}

/// Begins a collective on the team, and votes for running it on the GPUs. True if all ranks vote so.
bool have_all_voted(const DecodedCall& call, Context& context) {
  context.channel.begin_call({call.signature.collective, call.data});
  return context.channel.wait(context.vote.ask(Question::device, true));
}

/// Each step is a call of the node's subteam.
class SubteamGpus final : public NodeGpus {
 public:
  SubteamGpus(const DecodedCall& call, gpu::Gpu& gpu, const gpu::Job& job)
      : call_(call), gpu_(gpu), job_(job), team_(gpu_team_of(*call.communicator)) {}

  bool connect() override {
    as_call([&](TeamBarrier& barrier) { reserved_ = team_.reserve(barrier, gpu_); });
    return reserved_ != nullptr;
  }

  std::byte* take_pinned(std::size_t bytes) override { return (pinned_ = gpu_.pinned.take(bytes)).get(); }

  void reduce(std::span<const Span> slices, std::byte* own) override {
    run({.collective = Collective::reduce_scatter,
         .input = job_.input,
         .output = {.first = {own, slices[context().channel.rank()].bytes}, .is_pinned = true},
         .element = job_.element,
         .op = job_.op,
         .slices = {slices.begin(), slices.end()}});
  }

  void share(std::span<const Span> slices, const std::byte* own) override {
    run({.collective = Collective::allgather,
         .input = {.first = vector_around(slices[context().channel.rank()], own), .is_pinned = true},
         .output = job_.output,
         .slices = {slices.begin(), slices.end()}});
  }

  void bcast(int root) override { run({.collective = Collective::bcast, .root = root, .output = job_.output}); }

  void fetch(Span span, std::byte* to) override { copy(vector_around(span, to), job_.output.first, span); }
  void deliver(Span span, const std::byte* from) override { copy(job_.output.first, vector_around(span, from), span); }

 private:
  /// The vector of which only that span exists.
  static Buffer vector_around(Span span, const std::byte* data) {
    return {shifted(data, -static_cast<std::ptrdiff_t>(span.position)), span.end()};
  }

  Context& context() const { return call_.communicator->hier_team->node_team().context(); }

  void as_call(FunctionRef<void(TeamBarrier&)> step) const {
    Channel& channel = context().channel;
    channel.begin_call({call_.signature.collective, call_.data});
    const ScopeExit end([&] { channel.finish_call(); });
    TeamBarrier barrier(context());
    step(barrier);
  }

  void run(const gpu::Job& job) {
    as_call([&](TeamBarrier& barrier) {
      if (!team_.run(barrier, gpu_, job, reserved_))
        throw Error("a GPU of this node has failed, or the ranks' counts differ; --check shows the latter");
    });
  }

  void copy(const Buffer& to, const Buffer& from, Span span) {
    gpu_.copy(gpu_.end_of(to), gpu_.end_of(from), span);
    gpu_.counts.staged_bytes += span.bytes;
    gpu_.finish();
  }

  const DecodedCall& call_;
  gpu::Gpu& gpu_;
  const gpu::Job& job_;
  gpu::GpuTeam& team_;
  gpu::Block reserved_;
  gpu::Block pinned_;
};

}  // namespace

OnGpus vote_on_gpus(DecodedCall& call, const DeviceBuffers& buffers) {
  if (call.communicator->team->is_alone()) return OnGpus::only_for_mpi;
  Context& context = call.communicator->team->context();
  if (!have_all_voted(call, context)) return OnGpus::some;
  const auto lacks_kernels = [](const gpu::Gpu* gpu) { return gpu != nullptr && !gpu->has_kernels(); };
  const bool does_any_lack =
      TeamBarrier(context).pass(lacks_kernels(buffers.send.gpu) || lacks_kernels(buffers.receive.gpu));
  context.channel.finish_call();
  return does_any_lack ? OnGpus::only_for_mpi : OnGpus::all;
}

bool serve_over_ipc(DecodedCall& call, const DeviceBuffers& buffers, const Plan::Choice& choice) {
  const Settings& settings = runtime->settings;
  const Collective collective = call.signature.collective;
  if (call.size < 2 || call.size > gpu::most_ranks || settings.gpu_ipc_bytes == 0 ||
      settings.algorithm_for(collective) != "auto")
    return false;
  // Ranks with other buffers must answer the vote, and reduce in rank order as the kernel does.
  Context& context = call.communicator->team->context();
  if (context.wide || algorithm_table()[choice.entry].algorithm->traits.regroups) return false;

  gpu::Gpu* gpu = sole_gpu(buffers);
  const std::optional<gpu::Job> job = gpu != nullptr ? job_of(call, buffers) : std::nullopt;
  if (!job) return false;
  const std::size_t block_bytes = job->slices.empty() ? job->output.first.bytes : job->slices.back().end() / call.size;
  if (!prefers_ipc(*gpu, block_bytes, longer_buffer_bytes(*job)) || !have_all_voted(call, context)) return false;
  try {
    TeamBarrier barrier(context);
    if (!gpu_team_of(*call.communicator).run(barrier, *gpu, *job)) return false;
  } catch (const std::exception&) {
    context.channel.finish_call();
    throw;
  }
  context.channel.finish_call();
  ++gpu->counts.over_ipc[index_of(collective)];
  call.path = {Path::Kind::over_ipc};
  return true;
}

Result serve_in_slices(DecodedCall& call, const DeviceBuffers& buffers, const Decision& decision) {
  gpu::Gpu* gpu = sole_gpu(buffers);
  const std::optional<gpu::Job> job = gpu != nullptr ? job_of(call, buffers) : std::nullopt;
  if (!job || (buffers.is_in_place && job->collective == Collective::reduce_scatter)) return Result::declined;
  SubteamGpus gpus(call, *gpu, *job);
  const Result result = run_blocking(call, decision, &gpus);
  if (result == Result::ok) ++gpu->counts.sliced;
  return result;
}

}  // namespace tutti::mpi
