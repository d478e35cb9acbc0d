#include "gpu/sharing.hpp"

#include <chrono>
#include <cstring>

#include "base/log.hpp"
#include "gpu/gpu.hpp"

namespace tutti::gpu {

View Views::open(const Offer& offer) {
  View scratch = scratch_of(offer);
  return scratch && offer.is_programs ? open_handle(offer.allocation, offer.bus_id) : scratch;
}

View Views::scratch_of(const Offer& offer) {
  const std::scoped_lock lock(mutex_);
  Peer& peer = peers_[{offer.process, offer.bus_id}];
  if (peer.context_id != offer.context_id)
    peer = {offer.context_id, driver_.link(gpu_.bus_id(), offer.bus_id) != Link::none};
  if (peer.scratch || !peer.is_linked) return peer.scratch;
  if (peer.pause_left > 0) return --peer.pause_left, nullptr;

  View scratch = open_handle(offer.scratch, offer.bus_id);
  if (scratch && (offer.bus_id == gpu_.bus_id() || keeps_pattern(*scratch))) return peer.scratch = scratch;
  if (scratch) report(offer.bus_id, "what it writes there is lost, as with an IOMMU or PCIe's ACS in the way");
  constexpr unsigned longest_pause = 1024;
  peer.pause_left = peer.pause = std::min(2 * peer.pause + 1, longest_pause);
  return nullptr;
}

View Views::open_handle(const Handle& handle, const BusId& owner) {
  const auto start = std::chrono::steady_clock::now();
  Address base = 0;
  if (const Failure failure = queue_.open(handle, base)) return report(owner, failure), nullptr;
  // Closing takes about as long.
  const std::chrono::duration<double> time = 2 * (std::chrono::steady_clock::now() - start);
  seconds_to_open_ = (seconds_to_open_ + time.count()) / 2;
  ++gpu_.counts.opened;
  return {new Address(base), [this](const Address* own) {
            queue_.close(*own);
            delete own;
          }};
}

/// Each GPU has its own pattern and place, since several try at once.
bool Views::keeps_pattern(Address scratch) {
  constexpr std::size_t bytes = sizeof(BusId);
  const BusId pattern = gpu_.bus_id();
  const std::size_t slot = std::hash<std::string_view>()(pattern.data()) % (ScratchBlock::probe_bytes / bytes);
  const End far{{scratch + slot * bytes}};
  const Block near = gpu_.pinned.take(2 * bytes);
  std::memcpy(near.get(), pattern.data(), bytes);
  std::memset(near.get() + bytes, 0, bytes);
  gpu_.copy(far, End::in(near), {0, bytes}, Gpu::Distance::far);
  gpu_.finish();
  gpu_.copy(End::in(near, bytes), far, {0, bytes}, Gpu::Distance::far);
  gpu_.finish();
  return std::memcmp(near.get() + bytes, pattern.data(), bytes) == 0;
}

void Views::report(const BusId& owner, const std::string& cause) {
  if (has_reported_.exchange(true)) return;
  say(std::string("GPU ") + gpu_.bus_id().data() + " cannot use another rank's memory on GPU " + owner.data() + ": " +
      cause + "; calls take a slower way until it can, and --set gpu_ipc=off stops the trying");
}

}  // namespace tutti::gpu
