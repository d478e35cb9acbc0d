// The path of a call on a machine that has a GPU's driver.

#include "gpu/staging/ipc.hpp"
#include "gpu/staging/staging.hpp"
#include "mpi/serve/serve.hpp"
#include "native/errors.hpp"
#include "native/gpu_awareness.hpp"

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
  Result cancel() override { return inner_->cancel(); }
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
  staged.communicator = call.communicator;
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

Result run_with_buffers(DecodedCall& call) {
  if (call.signature.is_collective() && !call.find_communicator()) return call.mistake;
  call.decode();
  // Tutti or the MPI reports a mistake, and touches no buffer then.
  if (call.mistake != Result::ok || !call.has_valid_results()) return serve_or_pass_on(call);
  const DeviceBuffers buffers(call);
  if (buffers.send.gpu == nullptr && buffers.receive.gpu == nullptr) return serve_or_pass_on(call);

  const Decision decision = decide(call);
  if (decision.route == Decision::Route::error) return serve_or_pass_on(call);
  if (decision.route == Decision::Route::team && serve_over_ipc(call, buffers, *decision.choice)) return Result::ok;
  // MPIs that move GPU memory cannot reduce it in all calls.
  if (decision.route != Decision::Route::mpi || !devices->is_mpi_aware || call.signature.op >= 0)
    return run_staged(call, buffers, decision);
  ++devices->gpus->counts.passed;
  return serve_or_pass_on(call);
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

void start_devices(std::unique_ptr<gpu::Gpus> gpus) {
  gpus->poll_mpi = [] {
    if (may_call_mpi && runtime->private_comm) runtime->private_comm->poll();
  };
  devices = new Devices{std::move(gpus), mpi_takes_cuda(runtime->settings)};
}

bool may_concern_gpus(Function function) {
  const Kind kind = signature_of(function).kind;
  return (kind >= Kind::collective && kind <= Kind::destructor) || function == Function::Win_fence;
}

Result stage_call(DecodedCall& call) {
  if (devices == nullptr || !devices->gpus->driver.is_started() || !may_concern_gpus(call.function))
    return serve_or_pass_on(call);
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
