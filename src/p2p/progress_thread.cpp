#include "p2p/progress_thread.hpp"

#include <pthread.h>

#include <cstdlib>
#include <utility>

#include "base/log.hpp"
#include "base/quiet_thread.hpp"

namespace tutti {
namespace {

/// No call of the program's is there to take the error, and the receiver would wait for ever.
void fill_or_abort(DeviceEnd& device) {
  try {
    device.fill();
  } catch (const std::exception& error) {
    say(error.what());
    std::abort();
  }
}

}  // namespace

void Rescuer::dismiss() {
  if (!thread_.joinable()) return;
  is_dismissed_.set(true);
  depot_->alarm.ring();
  thread_.join();
}

bool Rescuer::stand_by(Depot& depot, std::size_t slot, std::byte* stage, DeviceEnd* device) {
  stages_[slot] = stage;
  devices_[slot] = device;
  if (std::exchange(depot_, &depot) != nullptr) return thread_.joinable();
  // Without it, every message is staged by its sender.
  thread_ = start_quiet_thread([this, &depot] { run(depot); });
  return thread_.joinable();
}

void Rescuer::run(Depot& depot) {
  for (std::uint32_t heard = 0; !is_dismissed_.get();) {
    heard = depot.alarm.await_more_than(heard);
    for (std::size_t slot = 0; slot < depot.slots_used.get() && !is_dismissed_.get(); ++slot) {
      for (int index = 0; index < depot.slots[slot].chunk_count.get(); ++index) rescue(depot.slots[slot], slot, index);
    }
  }
}

void Rescuer::rescue(Consignment& consignment, std::size_t slot, int index) const {
  Chunk& chunk = consignment.chunks[index];
  // Another's claim may come to nothing.
  while (!chunk.claim({Chunk::in_source})) {
    const Chunk::State state = chunk.load().state;
    if (state != Chunk::in_source && state != Chunk::leaving_source) return;
    std::this_thread::yield();
  }
  if (consignment.source_reach == Reach::device && consignment.wants_staging.get()) {
    fill_or_abort(*devices_[slot]);
  } else if (consignment.source_reach != Reach::kernel) {
    return chunk.store({Chunk::in_source});
  }
  const Span span = consignment.span_of(index, SIZE_MAX);
  copy_bytes(stages_[slot] + span.position, shifted(nullptr, consignment.source.address + span.position), span.bytes);
  chunk.store({Chunk::staged, static_cast<std::uint16_t>(index)});
}

}  // namespace tutti
