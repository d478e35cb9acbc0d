#include "mpi/face/gpu/devices.hpp"

#include <dlfcn.h>

#include "mpi/face/runtime.hpp"

namespace tutti::mpi {
namespace {

constinit thread_local Leeway::Terms current_terms;

DeviceEnd* if_behind(gpu::Shadow* shadow, const Buffer& buffer) {
  return shadow != nullptr && shadow->data() == buffer.data ? shadow : nullptr;
}

}  // namespace

void start_devices(bool lends_requests) {
  std::string reason;
  std::unique_ptr<gpu::Gpus> gpus = gpu::Gpus::load(face_folder(), reason);
  if (!gpus) return;
  gpus->poll_host = [] {
    if (may_call_host && runtime != nullptr) runtime->private_comm->poll();
  };
  devices = new Devices{std::move(gpus), lends_requests};
}

const gpu::Counts* device_counts() { return devices != nullptr ? &devices->gpus->counts : nullptr; }

bool host_is_cuda_aware() {
  static const bool answer = [] {
    if (runtime->settings.gpu_aware != "auto") return runtime->settings.gpu_aware == "on";
    const auto ask = reinterpret_cast<int (*)()>(host_variable("MPIX_Query_cuda_support"));
    // Open MPI 4 answers by how it was built, even if that part is switched off.
    const auto* is_switched_on = static_cast<const bool*>(host_variable("opal_cuda_support"));
    dlerror();
    return ask != nullptr && ask() != 0 && (is_switched_on == nullptr || *is_switched_on);
  }();
  return answer;
}

Leeway::Leeway(Terms terms) : outer_(std::exchange(current_terms, terms)) {}

Leeway::~Leeway() { current_terms = outer_; }

void fill_shadows() {
  if (current_terms.outgoing != nullptr) current_terms.outgoing->fill();
  if (Feed* feed = take_feed()) feed->need_all();
}

Feed* take_feed() { return std::exchange(current_terms.feed, nullptr); }

DeviceEnd* outgoing_end_of(const Buffer& buffer) { return if_behind(current_terms.outgoing, buffer); }

DeviceEnd* incoming_end_of(const Buffer& buffer) { return if_behind(current_terms.incoming, buffer); }

}  // namespace tutti::mpi
