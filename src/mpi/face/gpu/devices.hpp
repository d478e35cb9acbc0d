#pragma once

#include "gpu/gpus.hpp"
#include "gpu/shadow.hpp"
#include "mpi/face/gpu/hooks.hpp"

namespace tutti::mpi {

struct Devices {
  std::unique_ptr<gpu::Gpus> gpus;
  bool lends_requests;
};

/// Whether the host takes device pointers.
bool host_is_cuda_aware();

/// What the hooks answer while it lives.
class Leeway {
 public:
  struct Terms {
    gpu::Shadow* outgoing = nullptr;
    gpu::Shadow* incoming = nullptr;
    Feed* feed = nullptr;
  };

  explicit Leeway(Terms terms);
  Leeway(const Leeway&) = delete;
  Leeway& operator=(const Leeway&) = delete;
  ~Leeway();

 private:
  Terms outer_;
};

}  // namespace tutti::mpi
