#include "mpi/face/gpu/devices.hpp"

#include "mpi/face/gpu/awareness.hpp"
#include "mpi/face/runtime.hpp"

namespace tutti::mpi {
namespace {

constinit thread_local Leeway::Terms current_terms;

DeviceMemory* if_behind(gpu::StagingBuffer* staging_buffer, const Buffer& buffer) {
  return staging_buffer != nullptr && staging_buffer->data() == buffer.data ? staging_buffer : nullptr;
}

}  // namespace

std::unique_ptr<gpu::Gpus> load_gpu_plug_in() {
  std::string reason;
  return gpu::Gpus::load(face_folder(), reason);
}

void start_devices(std::unique_ptr<gpu::Gpus> gpus, bool lends_requests) {
  gpus->poll_mpi = [] {
    if (may_call_host && runtime != nullptr) runtime->private_comm->poll();
  };
  devices = new Devices{std::move(gpus), lends_requests, host_takes_cuda(runtime->settings)};
}

const gpu::Counts* device_counts() { return devices != nullptr ? &devices->gpus->counts : nullptr; }

Leeway::Leeway(Terms terms) : outer_(std::exchange(current_terms, terms)) {}

Leeway::~Leeway() { current_terms = outer_; }

void fill_staging_buffers() {
  if (current_terms.outgoing != nullptr) current_terms.outgoing->fill();
  if (StagingPipeline* feed = take_feed()) feed->need_all();
}

StagingPipeline* take_feed() { return std::exchange(current_terms.feed, nullptr); }

DeviceMemory* outgoing_end_of(const Buffer& buffer) { return if_behind(current_terms.outgoing, buffer); }

DeviceMemory* incoming_end_of(const Buffer& buffer) { return if_behind(current_terms.incoming, buffer); }

}  // namespace tutti::mpi
