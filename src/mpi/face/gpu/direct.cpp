#include "mpi/face/gpu/direct.hpp"

#include "gpu/gpu_team.hpp"
#include "mpi/face/profile/hooks.hpp"

namespace tutti::mpi {
namespace {

/// A tick then takes long beside the barrier that ends it.
constexpr std::size_t usual_segment_bytes = 16 * mib;

class TeamBarrier final : public gpu::HostBarrier {
 public:
  explicit TeamBarrier(Context& context) : channel_(context.channel), barrier_(context.barrier) {}

  int rank() const override { return channel_.rank(); }
  int size() const override { return channel_.size(); }
  bool pass(bool flag_bit) override { return channel_.wait(barrier_.pass(flag_bit)); }
  std::byte* own_shared_area() override { return channel_.own_segment().packed_input; }
  const std::byte* shared_area_of(int peer) override { return channel_.inspect(peer).packed_input; }

 private:
  Channel& channel_;
  TreeBarrier& barrier_;
};

gpu::Job::Side job_side(const Buffers& buffers, const Buffers::Side& side) {
  const Buffers::Block first = side.length > 0 ? buffers.block(side, 0) : Buffers::Block{};
  if (first.type == nullptr) return {};
  return {first.buffer(), side.length > 1 ? first.count * first.type->extent : 0, side.length};
}

/// False unless the kernel has the operator and the type.
bool add_reduction(const Buffers& buffers, gpu::Job& job) {
  const auto count_at = buffers.receive.positions.count;
  const Datatype& type = *runtime->datatypes.find(buffers.operands.type(count_at + 1));
  const std::size_t op = runtime->predefined.classify(buffers.operands.op(count_at + 2));
  if (op >= operator_count || type.kernels[op] == nullptr || type.has_negative_true) return false;
  job.op = static_cast<Operator>(op);
  job.element = type.element;
  if (job.op == Operator::sum && type.element == Element::complex_f32) job.element = Element::f32;
  if (job.op == Operator::sum && type.element == Element::complex_f64) job.element = Element::f64;
  if (job.collective == Collective::reduce_scatter) {
    const bool are_equal = has_equal_blocks(buffers.rule.collective);
    std::size_t end = 0;
    for (int rank = 0; rank < buffers.communicator->size; ++rank) {
      end += type.bytes * (are_equal ? buffers.operands.count(count_at) : buffers.operands.count(count_at, rank));
      job.block_ends.push_back(end);
    }
    job.input = {{job.input.first.data, end}};
    job.output.first.bytes = *buffers.receive.written_count * type.bytes;
  }
  return gpu::can_reduce(job.element);
}

std::optional<gpu::Job> job_of(const Buffers& buffers) {
  using enum Collective;
  const Collective collective = buffers.rule.collective;
  gpu::Job job{.collective = plain_form(collective),
               .input = job_side(buffers, buffers.send),
               .output = job_side(buffers, buffers.receive)};
  if (buffers.is_in_place) job.input = job.output;
  if (buffers.is_in_place && collective == allgather)
    job.input = {buffers.block(buffers.receive, buffers.receive.own_block).buffer()};
  switch (collective) {
    case bcast:
      job.root = buffers.operands.integer(buffers.signature.comm_at - 1);
      return job;
    case allgather:
    case alltoall:
      return job.input.first.bytes == job.output.first.bytes ? std::optional(job) : std::nullopt;
    case allreduce:
    case reduce_scatter:
    case reduce_scatter_block:
      return add_reduction(buffers, job) ? std::optional(job) : std::nullopt;
    default:
      return std::nullopt;
  }
}

/// The GPU that has all the call's data, or null.
gpu::Gpu* sole_gpu(const Buffers& buffers) {
  gpu::Gpu* gpu = buffers.send.gpu != nullptr ? buffers.send.gpu : buffers.receive.gpu;
  for (const Buffers::Side* side : {&buffers.send, &buffers.receive}) {
    if (side->gpu != gpu && job_side(buffers, *side).first.bytes > 0) return nullptr;
  }
  return gpu->has_kernels() ? gpu : nullptr;
}

/// Whether ranks with other buffers would answer a vote, and reduce in rank order as the kernel does.
bool takes_vote(Team& team, CallShape call_shape) {
  const Plan::Choice& choice = team.choose(call_shape.collective, call_shape.block_bytes);
  return !team.context().wide && choice.run != nullptr && !algorithm_table()[choice.entry].algorithm->traits.regroups;
}

bool is_far(const Buffers& buffers, const Buffers::Side& side) {
  if (side.positions.peer < 0) return side.length == 0;
  Communicator* communicator = runtime->communicators.find(buffers.comm());
  const Requests::Turn turn(runtime->requests);
  return communicator != nullptr && !runtime->communicators.addresses(*communicator, buffers.comm())
                                         .may_be_near(buffers.operands.integer(side.positions.peer));
}

bool is_hosts_message(const Buffers& buffers) {
  const Function function = buffers.target.function;
  // Tutti stands in for hosts that lack these.
  if (function == Function::Isendrecv || function == Function::Isendrecv_replace ||
      buffers.target.form == Form::widened)
    return false;
  if (runtime->requests.compressed_messages() != nullptr) return false;
  if (!has_rendezvous()) return true;
  // A short receive is searched for a request to send wherever it comes from.
  return is_far(buffers, buffers.send) && is_far(buffers, buffers.receive) &&
         (buffers.receive.length == 0 || buffers.block(buffers.receive, 0).buffer().bytes >= Outbound::least_bytes);
}

}  // namespace

bool serve_over_ipc(const Buffers& buffers) {
  if (buffers.signature.kind != Signature::Kind::collective || buffers.signature.mode != Mode::blocking) return false;
  const Settings& settings = runtime->settings;
  const Collective collective = buffers.rule.collective;
  Communicator& communicator = *buffers.communicator;
  if (buffers.straddles || communicator.refusal != Refusal::none || communicator.size < 2 ||
      communicator.size > gpu::most_ranks || settings.gpu_ipc_bytes == 0 ||
      settings.algorithm_for(collective) != "auto" || is_revoked(buffers.comm()) ||
      (communicator.gpu_team && communicator.gpu_team->is_hopeless()))
    return false;
  gpu::Gpu* gpu = sole_gpu(buffers);
  const std::optional<gpu::Job> job = gpu != nullptr ? job_of(buffers) : std::nullopt;
  if (!job) return false;
  const std::size_t block_bytes =
      job->block_ends.empty() ? job->output.first.bytes : job->block_ends.back() / communicator.size;
  if (block_bytes < settings.gpu_ipc_bytes) return false;

  // Ranks that do not come here form it in their wrapper.
  if (!communicator.team) runtime->communicators.form_team(communicator, buffers.comm());
  if (!communicator.team ||
      !takes_vote(*communicator.team, {collective, has_equal_blocks(collective) ? block_bytes : 0}))
    return false;
  if (!communicator.gpu_team) {
    communicator.gpu_team = std::make_shared<gpu::GpuTeam>(
        devices->gpus->driver, settings.segment_bytes != 0 ? settings.segment_bytes : usual_segment_bytes);
  }
  Context& context = communicator.team->context();
  context.channel.begin_call({collective, {.root = job->root, .op = static_cast<std::uint8_t>(job->op)}});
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
  if (profiler != nullptr) note_ipc();
  return true;
}

bool host_takes_as_it_is(const Buffers& buffers) {
  if (!devices->is_host_aware) return false;
  const bool is_blocking = buffers.signature.mode == Mode::blocking;
  if (!is_blocking && !devices->lends_requests) return true;
  if (buffers.signature.kind == Signature::Kind::message) return is_hosts_message(buffers);
  if (buffers.signature.kind == Signature::Kind::neighbourhood) return !is_blocking || !runtime->settings.p2p;
  // Hosts that move device memory cannot reduce it in all calls.
  if (is_reduction(buffers.rule.collective)) return false;
  const Refusal refusal = buffers.communicator->refusal;
  if (runtime->settings.algorithm_for(buffers.rule.collective) == "host" ||
      (!is_blocking && !runtime->settings.nonblocking))
    return true;
  return refusal == Refusal::beyond_node ? !is_blocking || !runtime->cluster : refusal != Refusal::none;
}

}  // namespace tutti::mpi
