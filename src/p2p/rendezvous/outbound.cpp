#include "p2p/rendezvous/outbound.hpp"

#include <algorithm>
#include <bit>
#include <thread>

#include "base/error.hpp"

namespace tutti {
namespace {

using Clock = std::chrono::steady_clock;

// A pipeline fills in one chunk's time, so a message has several chunks, each large beside the cost of its flag.
constexpr std::size_t chunks_per_message = 8;
constexpr std::size_t least_chunk_bytes = Chunk::copy_ring_unit_bytes;
constexpr std::size_t usual_most_chunk_bytes = 64 * kib;

/// A message of up to this size is staged in one go, and no place in its staging buffer is used twice.
constexpr std::size_t most_short_bytes = 256 * kib;
/// On CPUs whose cache lines do not migrate (see `do_lines_migrate`), writing a line is slow while its reader still
/// caches it. So a place in a staging buffer is reused only after this many bytes, more than that cache holds.
constexpr std::size_t cold_window_bytes = mib;
/// A cap on what concurrent messages stage. With the window of one more message, it all fits on the copy ring.
constexpr std::size_t most_warm_bytes = CopyRing::bytes - cold_window_bytes;
/// Programs count on a send of this length to end, even behind a longer one that is never received.
constexpr std::size_t most_unqueued_bytes = 64 * kib;
/// From this size on, saving a copy is worth the sender's waiting for its receiver.
constexpr std::size_t least_direct_bytes = 8 * kib;
/// A reader's cache keeps little of a buffer this long.
constexpr std::size_t least_uncached_bytes = 4 * mib;
/// Up to this size, staging at once costs a sender less than a CMA copy would cost its receiver. That holds for all
/// short messages where string copies write a line without taking it back from its reader.
constexpr std::size_t usual_most_eager_bytes = 32 * kib;

std::size_t chunk_bytes_for(std::size_t bytes, Presence presence) {
  // A sender that does not wait is mostly a receiver too, and then no core idles while a pipeline fills.
  const std::size_t least = presence == Presence::leaves ? 4 * least_chunk_bytes : least_chunk_bytes;
  const std::size_t usual = std::clamp(bytes / chunks_per_message, least, usual_most_chunk_bytes);
  return std::bit_ceil(std::max(usual, divide_up(bytes, SendDescriptor::most_chunks)));
}

/// How long a sender waits for its receiver before it stages. Staging takes about as long, so waiting in vain at most
/// doubles the message's cost.
Clock::duration timeout_for(std::size_t bytes) { return std::chrono::nanoseconds(2000 + bytes / 8); }

/// Added for a source on a GPU: staging from it, and the receiver's copy back to a GPU, each start with a driver call.
constexpr std::chrono::microseconds device_timeout(50);

}  // namespace

Outbound::Outbound(NodeView& node_view, StagingBuffers& staging_buffers, const Options& options)
    : node_view_(node_view),
      staging_buffers_(staging_buffers),
      copy_ring_(node_view),
      copier_(options.stores, Copier::for_staging(options.oversubscribed)),
      oversubscribed_(options.oversubscribed),
      avoids_cached_lines_(!options.lines_migrate && !options.oversubscribed),
      most_eager_bytes_(avoids_cached_lines_ && options.has_fast_string_copies ? most_short_bytes
                                                                               : usual_most_eager_bytes) {
  active_.reserve(DescriptorTable::slot_count);
}

/// The memory that staging the message would touch. 0 if it must be staged, as the receiver cannot read the source.
std::size_t Outbound::warm_bytes_of(const Outgoing& message) {
  const bool is_reached = message.reach_ == Reach::kernel || message.reach_ == Reach::heap;
  return is_reached ? std::min(message.data_.bytes, cold_window_bytes) : 0;
}

/// Where cache lines do not migrate, a receiver that has read a buffer in place makes its owner's next write to it
/// slow. Between cores without a common cache that costs more than a second copy, and the copier then streams.
bool Outbound::single_copy_pays(std::size_t bytes) {
  if (!avoids_cached_lines_ || bytes >= least_uncached_bytes) return true;
  // Only staged messages show the copier how far away the readers are.
  constexpr unsigned messages_per_staged = 8;
  return bytes >= most_short_bytes && !copier_.streams() && ++single_copies_ % messages_per_staged != 0;
}

/// Two copies on two cores beat the kernel's one, unless the sender is away or has copies of its own to make.
bool Outbound::kernel_pays(std::size_t bytes, Presence presence) const {
  if (presence == Presence::leaves) return bytes > most_eager_bytes_;
  return presence == Presence::exchanges && !avoids_cached_lines_ && bytes > most_short_bytes;
}

bool Outbound::describe(Outgoing& message, int receiver, const Buffer& data, Presence presence) {
  DeviceMemory* device = data.device;
  const DescriptorTable* far_descriptor_table = node_view_.descriptor_table(receiver);
  // This may throw, so it comes before a slot is taken.
  if (device != nullptr && !device->is_exportable()) std::exchange(device, nullptr)->fill();
  const std::size_t chunk_bytes = chunk_bytes_for(data.bytes, presence);
  const std::size_t chunks = divide_up(data.bytes, chunk_bytes);
  const std::optional<std::size_t> slot =
      far_descriptor_table != nullptr && data.bytes <= most_bytes
          ? staging_buffers_.take(receiver, std::min(chunks * chunk_bytes, window_bytes))
          : std::nullopt;
  if (!slot) return false;

  DescriptorTable& descriptor_table = *node_view_.own_descriptor_table();
  SendDescriptor& send_descriptor = descriptor_table.slots[*slot];
  send_descriptor.bytes = data.bytes;
  send_descriptor.chunk_bytes = chunk_bytes;
  std::byte* stage = node_view_.staging_address(send_descriptor, 0);
  Reach reach = Reach::none;
  if (device != nullptr) {
    send_descriptor.source.address = reinterpret_cast<std::uintptr_t>(data.data);
    send_descriptor.is_exported.set(false);
    send_descriptor.wants_staging.set(false);
    reach = Reach::device;
  } else if (data.bytes >= least_direct_bytes) {
    reach = node_view_.expose(data, send_descriptor.source, single_copy_pays(data.bytes));
    if (reach == Reach::kernel && !(kernel_pays(data.bytes, presence) && far_descriptor_table->copies_by_kernel.get()))
      reach = Reach::none;
  }
  send_descriptor.source_reach = reach;
  send_descriptor.receiver.set(static_cast<std::int16_t>(receiver));
  send_descriptor.delivery_request.set(Reach::none);
  send_descriptor.chunk_count.set(chunks);
  for (std::size_t i = 0; i < chunks; ++i)
    send_descriptor.chunks[i].store({reach == Reach::none ? Chunk::held : Chunk::in_source});
  send_descriptor.serial.set(++last_serial_);

  message = {};
  message.slot = static_cast<std::uint32_t>(*slot);
  message.done = false;
  message.data_ = data;
  message.data_.device = device;
  message.send_descriptor_ = &send_descriptor;
  message.reach_ = reach;
  may_await_export_ |= message.awaits_export_ = device != nullptr;
  message.chunk_bytes_ = chunk_bytes;
  message.staging_data_ = stage;
  warm_bytes_ += warm_bytes_of(message);
  active_.push_back(&message);
  return true;
}

void Outbound::dispatch(Outgoing& message, Presence presence) {
  const std::size_t most_staged_bytes = presence == Presence::leaves ? window_bytes : most_short_bytes;
  if (message.reach_ != Reach::none || message.data_.bytes > most_staged_bytes) return;
  // Scanning the chunks' states would only take their cache line from the receiver.
  for (int index = 0; index * message.chunk_bytes_ < message.data_.bytes; ++index)
    stage_chunk(message, {index, {Chunk::held}});
  finish(message);
}

void Outbound::withdraw(Outgoing& message) {
  SendDescriptor& send_descriptor = *message.send_descriptor_;
  // A rank that has come to help with the slot's previous message may have claimed a chunk for a moment.
  for (ChunkScan scan(send_descriptor); scan.needs_source(); scan = ChunkScan(send_descriptor)) {
    const ChunkScan::Find chunk = scan.first_in_source;
    if (chunk && send_descriptor.chunks[chunk.index].claim(chunk.value))
      send_descriptor.chunks[chunk.index].store({Chunk::delivered});
  }
  if (!message.done) finish(message);
  for (int i = 0; i < send_descriptor.chunk_count.get(); ++i) send_descriptor.chunks[i].store({Chunk::delivered});
  if (send_descriptor.stage.is_ping_pong)
    staging_buffers_.keep_ping_pong(send_descriptor.receiver.get(), send_descriptor.stage);
  send_descriptor.serial.set(0);
}

bool Outbound::suits_copy_ring(const Outgoing& message) const {
  return avoids_cached_lines_ && warm_bytes_of(message) > 0 && !message.send_descriptor_->stage.is_ping_pong;
}

bool Outbound::export_devices() {
  if (!std::exchange(may_await_export_, false)) return false;
  const auto for_each_waiting = [&](auto succeeds) {
    for (Outgoing* message : active_) {
      SendDescriptor& send_descriptor = *message->send_descriptor_;
      if (!message->awaits_export_ || send_descriptor.wants_staging.get()) continue;
      try {
        if (succeeds(*message, send_descriptor)) continue;
      } catch (const Error&) {
        // A GPU that has failed will fail again, and be reported, when the message is staged.
      }
      send_descriptor.wants_staging.set(true);
    }
  };
  for_each_waiting([](Outgoing& message, SendDescriptor&) { return message.data_.device->start_exporting(), true; });
  for_each_waiting([](Outgoing& message, SendDescriptor& send_descriptor) {
    message.awaits_export_ = false;
    if (!message.data_.device->export_to(send_descriptor.ipc_handle)) return false;
    send_descriptor.is_exported.set(true);
    return true;
  });
  return true;
}

bool Outbound::should_stage(Outgoing& message, const ChunkScan& scan) {
  const SendDescriptor& send_descriptor = *message.send_descriptor_;
  const bool is_on_device = send_descriptor.source_reach == Reach::device;
  const bool awaits_copy_ring = suits_copy_ring(message) && copy_ring_.is_worth_awaiting(send_descriptor);
  if (is_on_device) {
    if (send_descriptor.wants_staging.get() || scan.in_stage + scan.arrived > 0) return true;
    if (!may_be_awaited) return false;
  } else {
    if (message.data_.device == nullptr && node_view_.can_push(send_descriptor.delivery_request.get(), message.data_))
      return false;
    const std::size_t lead_bytes = avoids_cached_lines_ ? cold_window_bytes : most_short_bytes;
    const bool is_near = scan.in_stage * std::size_t{send_descriptor.chunk_bytes} < lead_bytes;
    if (oversubscribed_ || (send_descriptor.source_reach != Reach::heap && is_near && !awaits_copy_ring)) return true;
  }
  const Clock::time_point now = Clock::now();
  if (message.deadline_ == Clock::time_point{} || scan.arrived != message.seen_arrived_) {
    message.seen_arrived_ = scan.arrived;
    const std::size_t bytes = std::max<std::size_t>(send_descriptor.bytes, awaits_copy_ring ? CopyRing::bytes : 0);
    message.deadline_ = now + timeout_for(bytes) + (is_on_device ? device_timeout : Clock::duration{});
  }
  if (now <= message.deadline_) return false;
  if (awaits_copy_ring) copy_ring_.give_up();
  return true;
}

std::uint16_t Outbound::place_for(Outgoing& message, int index) {
  const SendDescriptor& send_descriptor = *message.send_descriptor_;
  if (suits_copy_ring(message)) {
    if (const std::optional<std::uint16_t> place = copy_ring_.take(send_descriptor, index)) return *place;
  }
  if (!ends_alone(message.data_.bytes)) return index % (window_bytes / message.chunk_bytes_);
  // A short message gains less from reusing a cached place than it loses by looking for one.
  const int resting = avoids_cached_lines_ ? static_cast<int>(cold_window_bytes / message.chunk_bytes_) : 0;
  while (message.data_.bytes > most_short_bytes && message.next_reused_ + resting < index) {
    const Chunk::Value earlier = send_descriptor.chunks[message.next_reused_].load();
    if (earlier.state != Chunk::drained && earlier.state != Chunk::delivered) break;
    ++message.next_reused_;
    if (earlier.state == Chunk::drained && earlier.place < Chunk::first_on_copy_ring) return earlier.place;
  }
  return index;
}

bool Outbound::stage_chunk(Outgoing& message, ChunkScan::Find chunk) {
  SendDescriptor& send_descriptor = *message.send_descriptor_;
  message.data_.fill();
  if (!send_descriptor.chunks[chunk.index].claim(chunk.value)) return false;

  const std::uint16_t place = place_for(message, chunk.index);
  const Buffer& data = message.data_;
  const Span span = Span::piece(chunk.index, message.chunk_bytes_, data.bytes);
  std::byte* to = place < Chunk::first_on_copy_ring ? message.staging_data_ + place * message.chunk_bytes_
                                                    : node_view_.staging_address(send_descriptor, place);
  data.is_run() ? copier_.copy(to, data.data + span.position, span.bytes) : data.read(span.position, to, span.bytes);
  send_descriptor.chunks[chunk.index].store({Chunk::staged, place});
  ++node_view_.counts.staged;
  return true;
}

bool Outbound::is_place_free(const Outgoing& message, int index) const {
  const SendDescriptor& send_descriptor = *message.send_descriptor_;
  const auto places = static_cast<int>(window_bytes / message.chunk_bytes_);
  for (int other = index % places; other < send_descriptor.chunk_count.get(); other += places) {
    const Chunk::State state = send_descriptor.chunks[other].load().state;
    if (state == Chunk::staged || state == Chunk::leaving_stage) return false;
  }
  return true;
}

void Outbound::finish(Outgoing& message) {
  message.done = true;
  warm_bytes_ -= warm_bytes_of(message);
  std::erase(active_, &message);
  staging_buffers_.retire(message.slot);
}

bool Outbound::is_left_to_kernel(const Outgoing& message) const {
  return message.reach_ == Reach::kernel && !avoids_cached_lines_ &&
         (warm_bytes_ > most_warm_bytes || message.data_.bytes > most_short_bytes);
}

bool Outbound::needs_sender(const Outgoing& message) const {
  return message.reach_ == Reach::kernel &&
         !node_view_.descriptor_table(message.send_descriptor_->receiver.get())->copies_by_kernel.get();
}

bool Outbound::stage(bool is_idle) {
  if (export_devices()) return true;
  std::size_t ahead_bytes = 0;
  for (Outgoing* message : active_) {
    // A receiver that can read this message's source is most likely busy with the earlier messages, so no timeout
    // starts yet.
    const bool is_queued =
        message->data_.bytes > most_unqueued_bytes && warm_bytes_of(*message) > 0 && ahead_bytes >= most_warm_bytes;
    ahead_bytes += warm_bytes_of(*message);
    const bool is_left = is_queued || (!is_idle && is_left_to_kernel(*message));
    // One that cannot use CMA depends on this rank.
    if (is_left && message->send_descriptor_->serial.get() != 0 && !needs_sender(*message)) continue;
    const ChunkScan scan(*message->send_descriptor_);
    if (!scan.needs_source()) {
      finish(*message);
      return true;
    }
    if (scan.first_in_source && should_stage(*message, scan) && is_place_free(*message, scan.first_in_source.index) &&
        stage_chunk(*message, scan.first_in_source))
      return true;
  }
  return false;
}

bool Outbound::push(bool is_idle) {
  return std::ranges::any_of(active_, [&](const Outgoing* message) {
    SendDescriptor& send_descriptor = *message->send_descriptor_;
    const Reach reach = send_descriptor.delivery_request.get();
    if (!node_view_.can_push(reach, message->data_) || (reach == Reach::kernel && !is_idle) ||
        message->data_.device != nullptr)
      return false;
    const ChunkScan::Find chunk = ChunkScan(send_descriptor).last_in_source;
    if (!chunk || !send_descriptor.chunks[chunk.index].claim(chunk.value)) return false;
    const Span span = send_descriptor.span_of(chunk.index, send_descriptor.room_bytes);
    const bool pushed = node_view_.push(send_descriptor, reach, message->data_, span);
    send_descriptor.chunks[chunk.index].store(pushed ? Chunk::Value{Chunk::delivered} : chunk.value);
    return true;
  });
}

bool Outbound::deliver_staged() {
  return std::ranges::any_of(staging_buffers_.retired(), [&](std::size_t slot) {
    SendDescriptor& send_descriptor = node_view_.own_descriptor_table()->slots[slot];
    const Reach reach = send_descriptor.delivery_request.get();
    if (!node_view_.can_push(reach, {})) return false;
    const ChunkScan::Find chunk = ChunkScan(send_descriptor).last_staged;
    if (!chunk || !send_descriptor.chunks[chunk.index].claim(chunk.value)) return false;
    const Span span = send_descriptor.span_of(chunk.index, send_descriptor.room_bytes);
    const Buffer staged{shifted(node_view_.staging_address(send_descriptor, chunk.value.place), -span.position),
                        span.end()};
    const bool pushed = node_view_.push(send_descriptor, reach, staged, span);
    send_descriptor.chunks[chunk.index].store({pushed ? Chunk::drained : Chunk::staged, chunk.value.place});
    return true;
  });
}

}  // namespace tutti
