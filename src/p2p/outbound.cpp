#include "p2p/outbound.hpp"

#include <algorithm>
#include <bit>
#include <thread>

namespace tutti {
namespace {

using Clock = std::chrono::steady_clock;

// A pipeline fills in one chunk's time, so a message has several, each large beside the cost of its flag.
constexpr std::size_t chunks_per_message = 8;
constexpr std::size_t least_chunk_bytes = Chunk::belt_unit_bytes;
constexpr std::size_t usual_most_chunk_bytes = 64 * kib;

/// Up to here a message is staged in one go, and no place of its stage is used twice.
constexpr std::size_t most_short_bytes = 256 * kib;
/// Unless lines migrate, writing one is slow while its reader still caches it. So the stage in use outgrows that cache.
constexpr std::size_t cold_window_bytes = mib;
/// With one more message's window, what is staged of those on their way together fits on the belt.
constexpr std::size_t most_warm_bytes = Belt::bytes - cold_window_bytes;
/// From here on a saved copy is worth a sender's waiting for its receiver.
constexpr std::size_t least_direct_bytes = 8 * kib;
/// Up to here staging at once costs a sender less than the kernel's copy would cost its receiver.
constexpr std::size_t most_eager_bytes = 32 * kib;

std::size_t chunk_bytes_for(std::size_t bytes, Presence presence) {
  // A sender that does not wait is mostly a receiver too, and then no core idles while a pipeline fills.
  const std::size_t least = presence == Presence::stays ? least_chunk_bytes : 4 * least_chunk_bytes;
  const std::size_t usual = std::clamp(bytes / chunks_per_message, least, usual_most_chunk_bytes);
  return std::bit_ceil(std::max(usual, divide_up(bytes, Consignment::most_chunks)));
}

/// About as long as staging the message takes, so waiting in vain at most doubles its cost.
Clock::duration patience_for(std::size_t bytes) { return std::chrono::nanoseconds(2000 + bytes / 8); }

/// Staging from a device, and the receiver's way back to one, each start with a call of the driver.
constexpr std::chrono::microseconds device_patience(50);

}  // namespace

Outbound::Outbound(District& district, Stages& stages, const Options& options)
    : district_(district),
      stages_(stages),
      belt_(district),
      copier_(options.stores, Copier::for_staging(options.crowded)),
      crowded_(options.crowded),
      stages_cold_(!options.lines_migrate && !options.crowded) {
  active_.reserve(Depot::slot_count);
}

/// What staging it would touch. 0 if its receiver cannot do without that.
std::size_t Outbound::warm_bytes_of(const Outgoing& message) {
  const bool is_reached = message.reach_ == Reach::kernel || message.reach_ == Reach::heap;
  return is_reached ? std::min(message.data_.bytes, cold_window_bytes) : 0;
}

bool Outbound::consign(Outgoing& message, int receiver, int tag, const Buffer& data, Presence presence,
                       DeviceEnd* device) {
  const Depot* far_depot = district_.depot(receiver);
  // These may throw, so they come before a slot is taken.
  DeviceEnd::Pass pass;
  if (device != nullptr && (far_depot == nullptr || data.bytes > most_bytes || !device->show(pass)))
    std::exchange(device, nullptr)->fill();
  const std::size_t chunk_bytes = chunk_bytes_for(data.bytes, presence);
  const std::size_t chunks = divide_up(data.bytes, chunk_bytes);
  const std::optional<std::size_t> slot =
      far_depot != nullptr && data.bytes <= most_bytes ? stages_.take(receiver, chunks * chunk_bytes) : std::nullopt;
  ++(slot ? district_.counts.sent : district_.counts.refused);
  if (!slot) return false;

  Depot& depot = *district_.own_depot();
  Consignment& consignment = depot.slots[*slot];
  consignment.bytes = data.bytes;
  consignment.chunk_bytes = chunk_bytes;
  std::byte* stage = district_.stage_of(consignment, 0);
  Reach reach = Reach::none;
  if (device != nullptr) {
    consignment.source.address = reinterpret_cast<std::uintptr_t>(data.data);
    consignment.pass = pass;
    consignment.wants_staging.set(false);
    if (rescuer_.stand_by(depot, *slot, stage, device)) reach = Reach::device;
  } else if (presence != Presence::hurries && data.bytes >= least_direct_bytes) {
    reach = district_.expose(data, consignment.source);
    const bool kernel_pays =
        presence == Presence::leaves && data.bytes > most_eager_bytes && far_depot->copies_by_kernel.get();
    if (reach == Reach::kernel && !(kernel_pays && rescuer_.stand_by(depot, *slot, stage))) reach = Reach::none;
  }
  consignment.source_reach = reach;
  consignment.tag.set(tag);
  consignment.receiver.set(static_cast<std::int16_t>(receiver));
  consignment.invitation.set(Reach::none);
  consignment.chunk_count.set(chunks);
  for (std::size_t i = 0; i < chunks; ++i)
    consignment.chunks[i].store({reach == Reach::none ? Chunk::held : Chunk::in_source});
  consignment.serial.set(++last_serial_);

  message = {};
  message.envelope = {static_cast<std::uint32_t>(district_.rank()), static_cast<std::uint32_t>(*slot), last_serial_,
                      depot.seal};
  message.done = false;
  message.data_ = data;
  message.device_ = device;
  message.consignment_ = &consignment;
  message.reach_ = reach;
  message.chunk_bytes_ = chunk_bytes;
  message.stage_ = stage;
  warm_bytes_ += warm_bytes_of(message);
  active_.push_back(&message);
  return true;
}

void Outbound::dispatch(Outgoing& message, Presence presence) {
  if (message.reach_ != Reach::none || (presence == Presence::stays && message.data_.bytes > most_short_bytes)) return;
  // Looking at the chunks would only take their line from the receiver.
  for (int index = 0; index * message.chunk_bytes_ < message.data_.bytes; ++index)
    stage_chunk(message, {index, {Chunk::held}});
  finish(message);
}

void Outbound::withdraw(Outgoing& message) {
  Consignment& consignment = *message.consignment_;
  if (!message.done) stage_rest(message);  // which no helper can undo
  for (int i = 0; i < consignment.chunk_count.get(); ++i) consignment.chunks[i].store({Chunk::delivered});
  if (consignment.stage.is_shuttle) stages_.keep_shuttle(consignment.receiver.get(), consignment.stage);
  consignment.serial.set(0);
}

bool Outbound::suits_belt(const Outgoing& message) const {
  return stages_cold_ && warm_bytes_of(message) > 0 && !message.consignment_->stage.is_shuttle;
}

bool Outbound::should_stage(Outgoing& message, const Survey& survey) {
  const Consignment& consignment = *message.consignment_;
  const bool is_on_device = consignment.source_reach == Reach::device;
  const bool awaits_belt = suits_belt(message) && belt_.is_worth_awaiting(consignment);
  if (is_on_device) {
    if (consignment.wants_staging.get() || survey.in_stage + survey.arrived > 0) return true;
  } else {
    if (message.device_ == nullptr && district_.can_push(consignment.invitation.get(), message.data_)) return false;
    const std::size_t lead_bytes = stages_cold_ ? cold_window_bytes : most_short_bytes;
    const bool is_near = survey.in_stage * std::size_t{consignment.chunk_bytes} < lead_bytes;
    if (crowded_ || (consignment.source_reach != Reach::heap && is_near && !awaits_belt)) return true;
  }
  const Clock::time_point now = Clock::now();
  if (message.deadline_ == Clock::time_point{} || survey.arrived != message.seen_arrived_) {
    message.seen_arrived_ = survey.arrived;
    const std::size_t bytes = std::max<std::size_t>(consignment.bytes, awaits_belt ? Belt::bytes : 0);
    message.deadline_ = now + patience_for(bytes) + (is_on_device ? device_patience : Clock::duration{});
  }
  if (now <= message.deadline_) return false;
  if (awaits_belt) belt_.give_up();
  return true;
}

std::uint16_t Outbound::place_for(Outgoing& message, int index) {
  const Consignment& consignment = *message.consignment_;
  if (suits_belt(message)) {
    if (const std::optional<std::uint16_t> place = belt_.take(consignment, index)) return *place;
  }
  // A short message gains less from a warm place than it loses by looking for one.
  const int resting = stages_cold_ ? static_cast<int>(cold_window_bytes / message.chunk_bytes_) : 0;
  while (message.data_.bytes > most_short_bytes && message.next_reused_ + resting < index) {
    const Chunk::Value earlier = consignment.chunks[message.next_reused_].load();
    if (earlier.state != Chunk::drained && earlier.state != Chunk::delivered) break;
    ++message.next_reused_;
    if (earlier.state == Chunk::drained && earlier.place < Chunk::first_on_belt) return earlier.place;
  }
  return index;
}

bool Outbound::stage_chunk(Outgoing& message, Survey::Find chunk) {
  Consignment& consignment = *message.consignment_;
  if (message.device_ != nullptr) message.device_->fill();
  if (!consignment.chunks[chunk.index].claim(chunk.value)) return false;

  const std::uint16_t place = place_for(message, chunk.index);
  const Buffer& data = message.data_;
  const Span span = Span::piece(chunk.index, message.chunk_bytes_, data.bytes);
  std::byte* to = place < Chunk::first_on_belt ? message.stage_ + place * message.chunk_bytes_
                                               : district_.stage_of(consignment, place);
  data.is_run() ? copier_.copy(to, data.data + span.position, span.bytes) : data.read(span.position, to, span.bytes);
  consignment.chunks[chunk.index].store({Chunk::staged, place});
  ++district_.counts.staged;
  return true;
}

void Outbound::stage_rest(Outgoing& message) {
  const Consignment& consignment = *message.consignment_;
  for (Survey survey(consignment); survey.needs_source(); survey = Survey(consignment)) {
    if (!survey.first_in_source || !stage_chunk(message, survey.first_in_source)) std::this_thread::yield();
  }
  finish(message);
}

void Outbound::finish(Outgoing& message) {
  message.done = true;
  warm_bytes_ -= warm_bytes_of(message);
  std::erase(active_, &message);
  stages_.retire(message.envelope.slot);
}

bool Outbound::is_left_to_kernel(const Outgoing& message) const {
  return message.reach_ == Reach::kernel && !stages_cold_ &&
         (warm_bytes_ > most_warm_bytes || message.data_.bytes > most_short_bytes);
}

bool Outbound::stage(bool is_idle) {
  std::size_t ahead_bytes = 0;
  for (Outgoing* message : active_) {
    // A receiver that can reach it is most likely busy with the earlier ones, which is no reason to lose patience.
    const bool is_queued = warm_bytes_of(*message) > 0 && ahead_bytes >= most_warm_bytes;
    ahead_bytes += warm_bytes_of(*message);
    const bool is_left = is_queued || (!is_idle && is_left_to_kernel(*message));
    if (is_left && message->consignment_->serial.get() != 0) continue;
    const Survey survey(*message->consignment_);
    if (!survey.needs_source()) {
      finish(*message);
      return true;
    }
    if (survey.first_in_source && should_stage(*message, survey) && stage_chunk(*message, survey.first_in_source))
      return true;
  }
  return false;
}

bool Outbound::push(bool is_idle) {
  return std::ranges::any_of(active_, [&](const Outgoing* message) {
    Consignment& consignment = *message->consignment_;
    const Reach reach = consignment.invitation.get();
    if (!district_.can_push(reach, message->data_) || (reach == Reach::kernel && !is_idle) ||
        message->device_ != nullptr)
      return false;
    const Survey::Find chunk = Survey(consignment).last_in_source;
    if (!chunk || !consignment.chunks[chunk.index].claim(chunk.value)) return false;
    const Span span = consignment.span_of(chunk.index, consignment.room_bytes);
    const bool pushed = district_.push(consignment, reach, message->data_, span);
    consignment.chunks[chunk.index].store(pushed ? Chunk::Value{Chunk::delivered} : chunk.value);
    return true;
  });
}

bool Outbound::oblige() {
  return std::ranges::any_of(stages_.retired(), [&](std::size_t slot) {
    Consignment& consignment = district_.own_depot()->slots[slot];
    const Reach reach = consignment.invitation.get();
    if (!district_.can_push(reach, {})) return false;
    const Survey::Find chunk = Survey(consignment).last_staged;
    if (!chunk || !consignment.chunks[chunk.index].claim(chunk.value)) return false;
    const Span span = consignment.span_of(chunk.index, consignment.room_bytes);
    const Buffer staged{shifted(district_.stage_of(consignment, chunk.value.place), -span.position), span.end()};
    const bool pushed = district_.push(consignment, reach, staged, span);
    consignment.chunks[chunk.index].store({pushed ? Chunk::drained : Chunk::staged, chunk.value.place});
    return true;
  });
}

void Outbound::flush() {
  while (!active_.empty()) stage_rest(*active_.back());
}

}  // namespace tutti
