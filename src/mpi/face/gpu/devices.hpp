#pragma once

#include "gpu/gpus.hpp"
#include "gpu/staging_buffer.hpp"
#include "mpi/face/gpu/hooks.hpp"

namespace tutti::mpi {

struct Devices {
  std::unique_ptr<gpu::Gpus> gpus;
  bool lends_requests;
  bool is_host_aware;  ///< the host takes device pointers
};

/// Null without a driver.
std::unique_ptr<gpu::Gpus> load_gpu_plug_in();

void start_devices(std::unique_ptr<gpu::Gpus> gpus, bool lends_requests);

/// True on threads that have called MPI, and so not on the rendezvous protocol's.
inline constinit thread_local bool may_call_host = false;

/// What the hooks answer while it lives.
class Leeway {
 public:
  struct Terms {
    gpu::StagingBuffer* outgoing = nullptr;
    gpu::StagingBuffer* incoming = nullptr;
    StagingPipeline* feed = nullptr;
  };

  explicit Leeway(Terms terms);
  Leeway(const Leeway&) = delete;
  Leeway& operator=(const Leeway&) = delete;
  ~Leeway();

 private:
  Terms outer_;
};

}  // namespace tutti::mpi
