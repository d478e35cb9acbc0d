#include "p2p/rendezvous/inbound.hpp"

#include <algorithm>
#include <span>
#include <thread>

#include "base/error.hpp"

namespace tutti {
namespace {

/// With fewer chunks, a third rank would come too late to help.
constexpr int least_chunks_for_helpers = 4;
/// Looking for the cheapest step among more messages would take longer than it saves.
constexpr std::size_t messages_per_look = 8;
/// The kernel takes microseconds to start a copy, so copies are long. The cap leaves a share to a sender that returns.
constexpr std::size_t most_fetched_bytes = 256 * kib;
/// In an exchange the sender is fetching too, and has no time for a share.
constexpr std::size_t most_exchanged_bytes = 4 * mib;
constexpr std::size_t least_delivered_bytes = 256 * kib;

}  // namespace

void Inbound::accept(Incoming& message, int sender, std::uint32_t slot, const Buffer& data) {
  SendDescriptor* send_descriptor = &node_view_.descriptor_table(sender)->slots[slot];
  active_.push_back(&message);
  message = {};
  message.sent_bytes = send_descriptor->bytes;
  message.done = false;
  message.data_ = data;
  message.send_descriptor_ = send_descriptor;
  message.origin_ = {static_cast<std::uint16_t>(sender), static_cast<std::uint8_t>(slot), true};

  // Between two heaps any core copies as fast as the receiver's, so the sender and idle ranks are asked to help.
  const int chunks = send_descriptor->chunk_count.get();
  if (send_descriptor->source_reach == Reach::heap && chunks > 1) {
    message.reach_ = node_view_.expose(data, send_descriptor->target);
    if (message.reach_ == Reach::heap) request_delivery(message);
    if (message.reach_ == Reach::heap && chunks >= least_chunks_for_helpers && node_view_.size() > 2)
      node_view_.own_descriptor_table()->help_request.set(message.origin_);
  }
}

void Inbound::request_delivery(Incoming& message) {
  SendDescriptor& send_descriptor = *message.send_descriptor_;
  // An idle sender would soon fill a buffer in the heap, and leave its lines in the wrong cache.
  const bool offers_heap = send_descriptor.source_reach == Reach::heap || message.data_.bytes >= least_delivered_bytes;
  if (!message.reach_) message.reach_ = node_view_.expose(message.data_, send_descriptor.target, offers_heap);
  // Written only once, since a sender may be reading it after the first request.
  if (!std::exchange(message.has_requested_delivery_, true)) send_descriptor.room_bytes = message.data_.bytes;
  send_descriptor.delivery_request.set(*message.reach_);
}

void Inbound::leave() {
  for (Incoming* message : active_) {
    if (message->send_descriptor_->delivery_request.get() == Reach::none) request_delivery(*message);
  }
}

bool Inbound::pull(Incoming& message, ChunkScan::Find last, std::size_t most_bytes) {
  SendDescriptor& send_descriptor = *message.send_descriptor_;
  const Chunk::Value in_source{Chunk::in_source};
  int first = last.index + 1;
  while (first > 0 && (last.index + 1 - first) * std::size_t{send_descriptor.chunk_bytes} < most_bytes &&
         send_descriptor.chunks[first - 1].claim(in_source))
    --first;
  if (first > last.index) return false;
  const std::size_t position = send_descriptor.span_of(first, message.data_.bytes).position;
  const Span span{position, send_descriptor.span_of(last.index, message.data_.bytes).end() - position};
  const bool pulled = node_view_.pull(send_descriptor, message.origin_.sender, message.data_, span);
  for (int index = first; index <= last.index; ++index)
    send_descriptor.chunks[index].store(pulled ? Chunk::Value{Chunk::delivered} : in_source);
  return true;
}

bool Inbound::drain(Incoming& message) {
  SendDescriptor& send_descriptor = *message.send_descriptor_;
  // This rank is making progress again, and copies faster than the sender's CMA writes.
  if (message.reach_ == Reach::kernel && send_descriptor.delivery_request.get() != Reach::none)
    send_descriptor.delivery_request.set(Reach::none);

  const int chunks = send_descriptor.chunk_count.get();
  ChunkScan scan(send_descriptor);
  const ChunkScan::Find chunk = scan.first_staged;
  if (chunk && (!message.has_requested_delivery_ || send_descriptor.chunks[chunk.index].claim(chunk.value))) {
    const Span span = send_descriptor.span_of(chunk.index, message.data_.bytes);
    message.data_.write(span.position, node_view_.staging_address(send_descriptor, chunk.value.place), span.bytes);
    send_descriptor.chunks[chunk.index].store({Chunk::drained, chunk.value.place});
    ++scan.arrived;
  } else if (send_descriptor.source_reach == Reach::heap && pull(message, scan.first_in_source, 1)) {
    ++scan.arrived;
  } else if (scan.arrived < chunks) {
    return false;
  }
  if (scan.arrived == chunks) finish(message);
  return true;
}

bool Inbound::start_pull(Incoming& message) {
  SendDescriptor& send_descriptor = *message.send_descriptor_;
  const int chunks = message.data_.device != nullptr && may_use_gpus ? send_descriptor.chunk_count.get() : 0;
  if (chunks > 0 && !send_descriptor.is_exported.get()) return false;
  int claimed = 0;
  for (; claimed < chunks; ++claimed) {
    Chunk& chunk = send_descriptor.chunks[claimed];
    // Another rank may claim a chunk for a moment, only to inspect the descriptor.
    while (chunk.load().state == Chunk::leaving_source) std::this_thread::yield();
    if (!chunk.claim({Chunk::in_source})) break;
  }
  const std::size_t bytes = std::min(message.sent_bytes, message.data_.bytes);
  try {
    if (chunks > 0 && claimed == chunks && message.data_.device->start_pull(send_descriptor.ipc_handle, bytes))
      return true;
  } catch (const Error&) {
    // A GPU that has failed will fail again, and be reported, when the staged message is copied to it.
  }
  while (claimed > 0) send_descriptor.chunks[--claimed].store({Chunk::in_source});
  send_descriptor.wants_staging.set(message.wants_staging_ = true);
  return false;
}

bool Inbound::pull_from_devices() {
  bool has_pulled = false;
  for (Incoming* message : active_) {
    if (message->send_descriptor_->source_reach == Reach::device && !message->wants_staging_ && !message->is_pulled_)
      has_pulled |= message->is_pulled_ = start_pull(*message);
  }
  if (!has_pulled) return false;
  // Senders must not wait for a GPU that has failed.
  std::exception_ptr failure;
  for (Incoming* message : active_) {
    if (!message->is_pulled_) continue;
    try {
      message->data_.device->finish_pull();
    } catch (const Error&) {
      failure = std::current_exception();
    }
    SendDescriptor& send_descriptor = *message->send_descriptor_;
    for (int index = send_descriptor.chunk_count.get(); index > 0;)
      send_descriptor.chunks[--index].store({Chunk::delivered});
  }
  if (failure) std::rethrow_exception(failure);
  return true;
}

bool Inbound::fetch(Incoming& message, std::size_t most_bytes) {
  if (message.send_descriptor_->source_reach != Reach::kernel) return false;
  if (!node_view_.own_descriptor_table()->copies_by_kernel.get()) return false;
  const ChunkScan scan(*message.send_descriptor_);
  return scan.leaving_source == 0 && !scan.first_staged && pull(message, scan.last_in_source, most_bytes);
}

bool Inbound::work(bool is_exchange) {
  const std::size_t fetched_bytes = is_exchange ? most_exchanged_bytes : most_fetched_bytes;
  for (std::size_t first = 0; first < active_.size(); first += messages_per_look) {
    const std::span some = std::span(active_).subspan(first, std::min(messages_per_look, active_.size() - first));
    if (std::ranges::any_of(some, [&](Incoming* message) { return drain(*message); }) ||
        (first == 0 && pull_from_devices()) ||
        std::ranges::any_of(some, [&](Incoming* message) { return fetch(*message, fetched_bytes); }))
      return true;
  }
  return false;
}

void Inbound::finish(Incoming& message) {
  SendDescriptor& send_descriptor = *message.send_descriptor_;
  if (send_descriptor.stage.is_ping_pong)
    staging_buffers_.keep_ping_pong(message.origin_.sender, send_descriptor.stage);
  if (message.reach_ == Reach::heap && node_view_.size() > 2) node_view_.own_descriptor_table()->help_request.set({});
  send_descriptor.serial.set(0);
  message.done = true;
  std::erase(active_, &message);
}

}  // namespace tutti
