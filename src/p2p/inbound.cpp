#include "p2p/inbound.hpp"

#include <algorithm>
#include <span>
#include <thread>

#include "base/error.hpp"

namespace tutti {
namespace {

/// A third rank comes too late for fewer.
constexpr int least_chunks_for_helpers = 4;
/// Looking for the cheapest step among more would take longer than it saves.
constexpr std::size_t messages_per_look = 8;
/// The kernel takes microseconds to start a copy. Beyond this, a sender that comes back is left a share.
constexpr std::size_t most_fetched_bytes = 256 * kib;

}  // namespace

Consignment* Inbound::open(const Envelope& bytes) {
  if (bytes.sender >= static_cast<std::uint32_t>(district_.size()) || bytes.slot >= Depot::slot_count) return nullptr;
  Depot* depot = district_.depot(static_cast<int>(bytes.sender));
  if (depot == nullptr || depot->seal != bytes.seal || bytes.serial == 0) return nullptr;
  Consignment& consignment = depot->slots[bytes.slot];
  const bool is_open = consignment.serial.get() == bytes.serial && consignment.receiver.get() == district_.rank();
  return is_open ? &consignment : nullptr;
}

std::optional<std::size_t> Inbound::length_of(const Envelope& bytes) {
  const Consignment* consignment = open(bytes);
  return consignment != nullptr ? std::optional<std::size_t>(consignment->bytes) : std::nullopt;
}

bool Inbound::may_expect(int sender, int tag) {
  const Depot* depot = district_.depot(sender);
  return depot != nullptr &&
         std::ranges::any_of(std::span(depot->slots).first(depot->slots_used.get()), [&](const Consignment& slot) {
           return slot.serial.get() != 0 && slot.receiver.get() == district_.rank() && slot.tag.get() == tag;
         });
}

bool Inbound::accept(Incoming& message, const Envelope& bytes, const Buffer& data, DeviceEnd* device) {
  Consignment* consignment = open(bytes);
  if (consignment == nullptr) return false;
  active_.push_back(&message);
  message = {};
  message.sent_bytes = consignment->bytes;
  message.done = false;
  message.data_ = data;
  message.device_ = device;
  message.consignment_ = consignment;
  message.origin_ = {static_cast<std::uint16_t>(bytes.sender), static_cast<std::uint8_t>(bytes.slot), true};

  // Between two heaps, any core copies as fast as this one.
  const int chunks = consignment->chunk_count.get();
  if (consignment->source_reach == Reach::heap && chunks > 1) {
    message.reach_ = district_.expose(data, consignment->target);
    if (message.reach_ == Reach::heap) invite(message);
    if (message.reach_ == Reach::heap && chunks >= least_chunks_for_helpers && district_.size() > 2)
      district_.own_depot()->plea.set(message.origin_);
  }
  return true;
}

void Inbound::invite(Incoming& message) {
  Consignment& consignment = *message.consignment_;
  if (!message.reach_) message.reach_ = district_.expose(message.data_, consignment.target);
  // Once it has been shown, a sender may be reading this.
  if (!std::exchange(message.has_invited_, true)) consignment.room_bytes = message.data_.bytes;
  consignment.invitation.set(*message.reach_);
}

void Inbound::leave() {
  for (Incoming* message : active_) {
    if (message->consignment_->invitation.get() == Reach::none) invite(*message);
  }
}

bool Inbound::pull(Incoming& message, Survey::Find last, std::size_t most_bytes) {
  Consignment& consignment = *message.consignment_;
  const Chunk::Value in_source{Chunk::in_source};
  int first = last.index + 1;
  while (first > 0 && (last.index + 1 - first) * std::size_t{consignment.chunk_bytes} < most_bytes &&
         consignment.chunks[first - 1].claim(in_source))
    --first;
  if (first > last.index) return false;
  const std::size_t position = consignment.span_of(first, message.data_.bytes).position;
  const Span span{position, consignment.span_of(last.index, message.data_.bytes).end() - position};
  const bool pulled = district_.pull(consignment, message.origin_.sender, message.data_, span);
  for (int index = first; index <= last.index; ++index)
    consignment.chunks[index].store(pulled ? Chunk::Value{Chunk::delivered} : in_source);
  return true;
}

bool Inbound::drain(Incoming& message) {
  Consignment& consignment = *message.consignment_;
  // This rank is back, and copies faster than the kernel.
  if (message.reach_ == Reach::kernel && consignment.invitation.get() != Reach::none)
    consignment.invitation.set(Reach::none);

  const int chunks = consignment.chunk_count.get();
  Survey survey(consignment);
  const Survey::Find chunk = survey.first_staged;
  if (chunk && (!message.has_invited_ || consignment.chunks[chunk.index].claim(chunk.value))) {
    const Span span = consignment.span_of(chunk.index, message.data_.bytes);
    message.data_.write(span.position, district_.stage_of(consignment, chunk.value.place), span.bytes);
    consignment.chunks[chunk.index].store({Chunk::drained, chunk.value.place});
    ++survey.arrived;
  } else if (consignment.source_reach == Reach::heap && pull(message, survey.first_in_source, 1)) {
    ++survey.arrived;
  } else if (survey.arrived < chunks) {
    return false;
  }
  if (survey.arrived == chunks) finish(message);
  return true;
}

bool Inbound::start_pull(Incoming& message) {
  Consignment& consignment = *message.consignment_;
  const int chunks = message.device_ != nullptr ? consignment.chunk_count.get() : 0;
  int claimed = 0;
  for (; claimed < chunks; ++claimed) {
    Chunk& chunk = consignment.chunks[claimed];
    // Others may hold one for a moment, only to look at it.
    while (chunk.load().state == Chunk::leaving_source) std::this_thread::yield();
    if (!chunk.claim({Chunk::in_source})) break;
  }
  const std::size_t bytes = std::min(message.sent_bytes, message.data_.bytes);
  try {
    if (chunks > 0 && claimed == chunks && message.device_->start_pull(consignment.pass, bytes)) return true;
  } catch (const Error&) {
    // A GPU that has failed will do so again when the staged message is brought to it.
  }
  while (claimed > 0) consignment.chunks[--claimed].store({Chunk::in_source});
  consignment.wants_staging.set(message.has_rung_ = true);
  district_.depot(message.origin_.sender)->alarm.ring();
  return false;
}

bool Inbound::pull_from_devices() {
  bool has_pulled = false;
  for (Incoming* message : active_) {
    if (message->consignment_->source_reach == Reach::device && !message->has_rung_ && !message->is_pulled_)
      has_pulled |= message->is_pulled_ = start_pull(*message);
  }
  if (!has_pulled) return false;
  // Senders must not wait for a GPU that has failed.
  std::exception_ptr failure;
  for (Incoming* message : active_) {
    if (!message->is_pulled_) continue;
    try {
      message->device_->finish_pull();
    } catch (const Error&) {
      failure = std::current_exception();
    }
    Consignment& consignment = *message->consignment_;
    for (int index = consignment.chunk_count.get(); index > 0;) consignment.chunks[--index].store({Chunk::delivered});
  }
  if (failure) std::rethrow_exception(failure);
  return true;
}

bool Inbound::fetch(Incoming& message) {
  if (message.consignment_->source_reach != Reach::kernel) return false;
  if (!district_.own_depot()->copies_by_kernel.get()) {
    if (!std::exchange(message.has_rung_, true)) district_.depot(message.origin_.sender)->alarm.ring();
    return false;
  }
  const Survey survey(*message.consignment_);
  return survey.leaving_source == 0 && !survey.first_staged && pull(message, survey.last_in_source, most_fetched_bytes);
}

bool Inbound::work() {
  for (std::size_t first = 0; first < active_.size(); first += messages_per_look) {
    const std::span some = std::span(active_).subspan(first, std::min(messages_per_look, active_.size() - first));
    if (std::ranges::any_of(some, [&](Incoming* message) { return drain(*message); }) ||
        (first == 0 && pull_from_devices()) ||
        std::ranges::any_of(some, [&](Incoming* message) { return fetch(*message); }))
      return true;
  }
  return false;
}

void Inbound::finish(Incoming& message) {
  Consignment& consignment = *message.consignment_;
  if (consignment.stage.is_shuttle) stages_.keep_shuttle(message.origin_.sender, consignment.stage);
  if (message.reach_ == Reach::heap && district_.size() > 2) district_.own_depot()->plea.set({});
  consignment.serial.set(0);
  message.done = true;
  std::erase(active_, &message);
}

}  // namespace tutti
