#include "p2p/progress_thread.hpp"

#include <pthread.h>

#include <cstdlib>
#include <utility>

#include "base/log.hpp"
#include "base/quiet_thread.hpp"

namespace tutti {
namespace {

/// The progress thread has no MPI call to return an error from, and the receiver would wait for ever.
void fill_or_abort(DeviceMemory& device) {
  try {
    device.fill();
  } catch (const std::exception& error) {
    say(error.what());
    std::abort();
  }
}

}  // namespace

void ProgressThread::stop() {
  if (!thread_.joinable()) return;
  is_stopped_.set(true);
  descriptor_table_->doorbell.ring();
  thread_.join();
}

bool ProgressThread::prepare(DescriptorTable& descriptor_table, std::size_t slot, std::byte* stage,
                             DeviceMemory* device) {
  staging_buffers_[slot] = stage;
  devices_[slot] = device;
  if (std::exchange(descriptor_table_, &descriptor_table) != nullptr) return thread_.joinable();
  // If the thread cannot start, every message is staged by its sender.
  thread_ = start_quiet_thread([this, &descriptor_table] { run(descriptor_table); });
  return thread_.joinable();
}

void ProgressThread::run(DescriptorTable& descriptor_table) {
  for (std::uint32_t heard = 0; !is_stopped_.get();) {
    heard = descriptor_table.doorbell.await_more_than(heard);
    for (std::size_t slot = 0; slot < descriptor_table.slots_used.get() && !is_stopped_.get(); ++slot) {
      for (int index = 0; index < descriptor_table.slots[slot].chunk_count.get(); ++index)
        stage_chunk(descriptor_table.slots[slot], slot, index);
    }
  }
}

void ProgressThread::stage_chunk(SendDescriptor& send_descriptor, std::size_t slot, int index) const {
  Chunk& chunk = send_descriptor.chunks[index];
  // Another rank's claim may be released without a copy.
  while (!chunk.claim({Chunk::in_source})) {
    const Chunk::State state = chunk.load().state;
    if (state != Chunk::in_source && state != Chunk::leaving_source) return;
    std::this_thread::yield();
  }
  if (send_descriptor.source_reach == Reach::device && send_descriptor.wants_staging.get()) {
    fill_or_abort(*devices_[slot]);
  } else if (send_descriptor.source_reach != Reach::kernel) {
    return chunk.store({Chunk::in_source});
  }
  const Span span = send_descriptor.span_of(index, SIZE_MAX);
  copy_bytes(staging_buffers_[slot] + span.position, shifted(nullptr, send_descriptor.source.address + span.position),
             span.bytes);
  chunk.store({Chunk::staged, static_cast<std::uint16_t>(index)});
}

}  // namespace tutti
