// The way of every intercepted call on a machine that has a GPU's driver.

#include "base/error.hpp"
#include "mpi/face/gpu/direct.hpp"
#include "mpi/face/gpu/escort.hpp"
#include "mpi/face/profile/hooks.hpp"

namespace tutti::mpi {
namespace {

/// Runs a step of Tutti's own, and returns its error class. The handler of `comm()` runs out here because it may throw.
template <class Comm, class Step>
int guarded(Function function, Comm comm, Step step) {
  int code = MPI_SUCCESS;
  try {
    step();
  } catch (const Error& error) {
    code = error_class_of(error);
  } catch (const std::bad_alloc& error) {
    code = error_class_of(error);
  }
  if (code != MPI_SUCCESS) raise_error(comm(), code, function);
  return code;
}

int call_on_device_memory(const Buffers& buffers, const Words& words) {
  const Target& target = buffers.target;
  const Mode mode = buffers.signature.mode;
  const auto comm = [&] { return buffers.comm(); };
  bool is_served = false;
  std::unique_ptr<Staging> staging;
  int code = guarded(target.function, comm, [&] {
    is_served = serve_over_ipc(buffers);
    if (is_served || host_takes_as_it_is(buffers)) return;
    if (buffers.straddles)
      throw Error("a datatype or a list of blocks lies partly in host memory and partly on a GPU, or on two GPUs");
    if (mode != Mode::blocking && !devices->lends_requests)
      throw Error(
          "a nonblocking call on device memory needs Tutti's MPI_Wait and MPI_Test, but the program, or a "
          "library before Tutti, has its own");
    staging = std::make_unique<Staging>(buffers, words);
    if (mode != Mode::persistent) staging->fill();
  });
  if (is_served || code != MPI_SUCCESS) return return_code(target, words, code);
  if (!staging) {
    ++devices->gpus->counts.passed;
    return target(words);
  }

  {
    const Leeway leeway(staging->terms());
    code = code_of(target, staging->words(), target);
  }
  const int own_code = guarded(target.function, comm, [&] {
    if (mode == Mode::blocking) staging->deliver(code, staging->status());
    if (mode != Mode::blocking && code == MPI_SUCCESS) escort_request(buffers, std::move(staging));
  });
  return own_code != MPI_SUCCESS ? return_code(target, words, own_code) : code;
}

int call_with_buffers(const Target& target, const Words& words) {
  Buffers buffers(target, words);
  bool has_device_memory = false;
  int code = MPI_SUCCESS;
  const int own_code = guarded(
      target.function, [&] { return buffers.comm(); }, [&] { code = buffers.read(has_device_memory); });
  if (code != MPI_SUCCESS || own_code != MPI_SUCCESS) return return_code(target, words, std::max(code, own_code));
  return has_device_memory ? call_on_device_memory(buffers, words) : target(words);
}

/// Results are only queued where they arrive, so that those of one call share a launch and a wait.
int settle(Function function) {
  return guarded(
      function, [] { return MPI_COMM_WORLD; },
      [] {
        if (runtime != nullptr && runtime->requests.has_orphans()) runtime->requests.settle_orphans();
        devices->gpus->finish();
      });
}

int filter(const Target& target, const Words& words) {
  may_call_host = true;
  const bool has_buffers = signature_of(target.function).kind != Signature::Kind::bufferless && is_readable(target);
  int code = MPI_SUCCESS;
  try {
    code = has_buffers ? call_with_buffers(target, words) : target(words);
  } catch (...) {
    // An error handler has thrown, and other requests of the call may have ended well.
    settle(target.function);
    throw;
  }
  const int own_code = target.function != Function::Finalize ? settle(target.function) : MPI_SUCCESS;
  return own_code != MPI_SUCCESS ? return_code(target, words, own_code) : code;
}

}  // namespace

int device_call(const Target& target, const Words& words, const void* site) {
  Target filtered = target;
  if (runtime != nullptr && devices->gpus->driver.is_started()) filtered.filter = filter;
  return runtime == nullptr || runtime->settings.check || profiler != nullptr ? profile_call(filtered, words, site)
                                                                              : filtered(words);
}

}  // namespace tutti::mpi
