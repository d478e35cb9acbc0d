#include "node/courier/inbound.hpp"

#include <algorithm>
#include <span>

namespace tutti {
namespace {

/// A third rank comes too late for fewer.
constexpr int least_chunks_for_helpers = 4;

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

bool Inbound::accept(Incoming& message, const Envelope& bytes, const Buffer& data) {
  Consignment* consignment = open(bytes);
  if (consignment == nullptr) return false;
  active_.push_back(&message);
  message = {};
  message.sent_bytes = consignment->bytes;
  message.done = false;
  message.data_ = data;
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

bool Inbound::pull(Incoming& message, Survey::Find chunk) {
  Consignment& consignment = *message.consignment_;
  if (!chunk || !consignment.chunks[chunk.index].claim(chunk.value)) return false;
  const Span span = consignment.span_of(chunk.index, message.data_.bytes);
  const bool pulled = district_.pull(consignment, message.origin_.sender, message.data_, span);
  consignment.chunks[chunk.index].store(pulled ? Chunk::Value{Chunk::delivered} : chunk.value);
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
  } else if (consignment.source_reach == Reach::heap && pull(message, survey.first_in_source)) {
    ++survey.arrived;
  } else if (survey.arrived < chunks) {
    return false;
  }
  if (survey.arrived == chunks) finish(message);
  return true;
}

bool Inbound::drain() {
  return std::ranges::any_of(active_, [&](Incoming* message) { return drain(*message); });
}

bool Inbound::fetch() {
  return std::ranges::any_of(active_, [&](Incoming* message) {
    if (message->consignment_->source_reach != Reach::kernel || !district_.own_depot()->copies_by_kernel.get())
      return false;
    const Survey survey(*message->consignment_);
    return survey.leaving_source == 0 && !survey.first_staged && pull(*message, survey.last_in_source);
  });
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
