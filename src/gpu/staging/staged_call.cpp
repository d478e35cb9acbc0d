// The path of a call on a machine that has a GPU's driver.

#include "base/log.hpp"
#include "gpu/staging/ipc.hpp"
#include "gpu/staging/staging.hpp"
#include "mpi/serve/racing.hpp"
#include "mpi/serve/serve.hpp"
#include "native/errors.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {
namespace {

/// True on threads that have called MPI, and so not on the progress thread.
constinit thread_local bool may_call_mpi = false;

/// An operation, the MPI's or Tutti's, that works on staging copies.
class StagedOperation final : public progress::Operation {
 public:
  StagedOperation(std::unique_ptr<Staging> staging, progress::Owned<> inner, Mode mode)
      : staging_(std::move(staging)), inner_(std::move(inner)) {
    if (mode != Mode::persistent) activate();
  }

  void prepare() override { staging_->prepare(); }

  bool test_as_orphan() override { return inner_->test_as_orphan() && test(); }
  Result cancel() override { return cancel_through(*inner_); }
  bool stays_cancellable() const override { return inner_->stays_cancellable(); }
  void abandon() override { inner_->abandon(); }

 private:
  void begin() override {
    try {
      staging_->fill();
    } catch (const std::exception& exception) {
      completion.take(result_of(exception));
      return;
    }
    inner_->start();
  }

  bool advance() override {
    if (completion.result != Result::ok) return true;
    if (!inner_->test()) return false;
    staging_->deliver(completion = inner_->completion);
    return true;
  }

  std::unique_ptr<Staging> staging_;
  progress::Owned<> inner_;
};

Result run_staged(DecodedCall& call, const DeviceBuffers& buffers, const Decision& decision) {
  if (buffers.straddles)
    throw Error("a datatype or a list of blocks lies partly in host memory and partly on a GPU, or on two GPUs");
  const Mode mode = call.signature.mode;
  auto staging = std::make_unique<Staging>(call, buffers, decision);
  if (mode != Mode::persistent) staging->fill();

  Call data;
  DecodedCall staged(call.symbol, staging->words(), data);
  staged.site = call.site;
  staged.must_poll = call.must_poll;
  staged.communicator = call.communicator;
  staged.turn = call.turn;
  staged.decode();
  staging->mark_buffers(data);
  const Result result = serve_or_pass_on(staged);
  call.path = staged.path;
  call.comm = staged.comm;

  if (mode == Mode::blocking) {
    progress::Completion completion{result};
    if (!staged.status().are_ignored()) read_status(staged.status(), completion);
    staging->deliver(completion);
  } else if (result == Result::ok) {
    if (!staged.operation) staging->fill_before_each_start();
    call.operation.reset(new StagedOperation(std::move(staging), take_operation(staged), mode));
  }
  return result;
}

/// Whether a CUDA-aware MPI takes device pointers in this function. Open MPI, which the standard ABI may have under it,
/// reduces them only in some blocking collectives.
bool suits_aware_mpi(const Signature& signature) {
  return signature.op < 0 || (!abi.is_open_mpi && !abi.is_standard) ||
         (signature.mode == Mode::blocking && signature.collective != Collective::reduce_scatter);
}

Result hand_to_mpi(DecodedCall& call, const DeviceBuffers& buffers) {
  if (runtime->settings.gpus.needs_staging || !suits_aware_mpi(call.signature))
    return run_staged(call, buffers, {Decision::Route::mpi});
  ++devices->gpus->counts.passed;
  return serve_or_pass_on(call);
}

/// A blocking collective that Tutti could run. Each side waits for its copies, which a trial has to count.
class BlockingCall {
 public:
  BlockingCall(DecodedCall& call, const DeviceBuffers& buffers, const Decision& decision)
      : call_(call), buffers_(buffers), decision_(decision) {}

  /// Ranks with host buffers take part in the communicator's race too, so that comes first.
  Result serve() {
    return serve_in_race(call_, decision_,
                         {[&] { return vote_first(); }, [&](Refusal reason) { return on_mpi(reason); }});
  }

 private:
  Result vote_first() {
    if (!runtime->settings.gpus.is_mpi_aware || !suits_aware_mpi(call_.signature) || is_forced(call_) ||
        decision_.route != Decision::Route::team || call_.communicator->starts_on_mpi)
      return on_tutti();
    const OnGpus outcome = vote_on_gpus(call_, buffers_);
    if (outcome == OnGpus::some) return staged();
    if (outcome == OnGpus::only_for_mpi) return on_mpi(Refusal::gpu_aware);
    return serve_in_device_race(call_, {[&] { return on_tutti(); }, [&](Refusal reason) { return on_mpi(reason); }});
  }

  Result on_tutti() {
    if (decision_.route == Decision::Route::team && serve_over_ipc(call_, buffers_, *decision_.choice))
      return Result::ok;
    const Result result =
        decision_.route == Decision::Route::hier_team ? serve_in_slices(call_, buffers_, decision_) : Result::declined;
    return result != Result::declined ? result : staged();
  }

  Result staged() {
    call_.turn = Refusal::none;
    return delivered(run_staged(call_, buffers_, decision_));
  }

  Result on_mpi(Refusal reason) {
    call_.turn = reason;
    return delivered(hand_to_mpi(call_, buffers_));
  }

  static Result delivered(Result result) { return devices->gpus->finish(), result; }

  DecodedCall& call_;
  const DeviceBuffers& buffers_;
  const Decision& decision_;
};

/// Of the node's ranks that are known to take turns on this GPU, this one among them.
int count_time_slices(const gpu::Gpu& gpu) {
  if (!gpu.is_time_sliced()) return 1;
  return runtime->engine.node_map().count_users_of_gpu(std::hash<std::string_view>()(gpu.bus_id().data()) | 1);
}

void note_use(const gpu::Gpu& gpu) {
  std::call_once(devices->first_use, [&] {
    count_time_slices(gpu);
    if (stand_ins != nullptr) stand_ins->open();
    devices->is_in_use = true;
    devices->reroute();
    if (!gpu.has_kernels()) say(gpu.failure_of_kernels());
  });
}

/// A rank of a `v` collective that has nothing to move should not keep the others from the way for GPUs.
bool counts_as_on_gpu(const DecodedCall& call) {
  return devices->is_in_use && runtime->settings.gpus.is_mpi_aware && call.signature.kind == Kind::collective &&
         call.signature.mode == Mode::blocking && call.remote_size == 0 &&
         call.data.send.total_bytes(call.size) + call.data.receive.total_bytes(call.size) == 0;
}

Result run_with_buffers(DecodedCall& call) {
  if (call.signature.is_collective() && !call.find_communicator()) return call.mistake;
  call.decode();
  // Tutti or the MPI reports a mistake, and touches no buffer then.
  if (call.mistake != Result::ok || !call.has_valid_results()) return serve_or_pass_on(call);
  const DeviceBuffers buffers(call);
  const gpu::Gpu* gpu = buffers.send.gpu != nullptr ? buffers.send.gpu : buffers.receive.gpu;
  if (gpu == nullptr && !counts_as_on_gpu(call)) return serve_or_pass_on(call);
  if (gpu != nullptr) note_use(*gpu);

  const Decision decision = decide(call);
  if (decision.route == Decision::Route::error || decision.route == Decision::Route::nothing)
    return serve_or_pass_on(call);
  if (decision.route == Decision::Route::mpi) return hand_to_mpi(call, buffers);
  return decision.is_blocking_on_tutti() ? BlockingCall(call, buffers, decision).serve()
                                         : run_staged(call, buffers, decision);
}

/// Results are only queued where they arrive, so that those of one call share a launch and a wait.
void finish_deliveries() {
  if (runtime->progress.has_orphans()) runtime->progress.test_orphans();
  devices->gpus->finish();
}

}  // namespace

std::unique_ptr<gpu::Gpus> load_gpu_plug_in() {
  std::string reason;
  return gpu::Gpus::load(plug_in_folder(), reason);
}

void start_devices(std::unique_ptr<gpu::Gpus> gpus, void (*reroute)()) {
  using enum gpu::Packing;
  const std::string& packing = runtime->settings.gpu_pack;
  gpus->options.packing = packing == "on" ? always : packing == "off" ? never : if_faster;
  gpus->options.poll_mpi = [] {
    if (may_call_mpi && runtime->private_comm) runtime->private_comm->poll();
  };
  host_pages = &gpus->host_pages;
  devices = new Devices{std::move(gpus), reroute};
}

bool prefers_ipc(const gpu::Gpu& gpu, std::size_t block_bytes, std::size_t buffer_bytes) {
  // Copy engines need no time slice. Staging this much takes as long as a call's switches to one rank's kernels.
  constexpr std::size_t bytes_per_time_slice = mib;
  const Settings& settings = runtime->settings;
  if (settings.gpu_ipc_bytes == 0 || block_bytes < settings.gpu_ipc_bytes) return false;
  const int slices = settings.is_gpu_ipc_auto ? count_time_slices(gpu) : 1;
  return slices == 1 || buffer_bytes >= slices * bytes_per_time_slice;
}

bool may_concern_gpus(Function function) {
  const Kind kind = signature_of(function).kind;
  return (kind >= Kind::collective && kind <= Kind::destructor) || function == Function::Win_fence;
}

Result stage_call(DecodedCall& call) {
  if (devices == nullptr || !may_concern_gpus(call.function)) return serve_or_pass_on(call);
  may_call_mpi = true;
  Result result = Result::ok;
  try {
    result = call.signature.send.buffer >= 0 || call.signature.receive.buffer >= 0 ? run_with_buffers(call)
                                                                                   : serve_or_pass_on(call);
  } catch (...) {
    // Other requests of the call may have ended well.
    finish_deliveries();
    throw;
  }
  finish_deliveries();
  return result;
}

}  // namespace tutti::mpi
