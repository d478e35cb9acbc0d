#include "check/traffic.hpp"

#include "base/serialization.hpp"

namespace tutti::check {
namespace {

constexpr std::size_t most_entries = 16384;
constexpr std::size_t most_closed_comms = 64;
constexpr std::size_t most_types = 4;

std::uint64_t key_of(int peer, int tag) { return static_cast<std::uint64_t>(peer) << 32 | class_of_tag(tag); }

void note_type(std::vector<Need>& known, const Need& need) {
  const auto has_it = [&](const Need& each) { return each.amount.flavour == need.amount.flavour; };
  if (need.amount.bytes == 0 || known.size() > most_types || std::ranges::any_of(known, has_it)) return;
  known.push_back(need);
  if (known.size() > most_types) known.back().amount.flavour = 0;
}

}  // namespace

void Traffic::close(std::uint64_t comm) {
  closed_.push_back(comm);
  if (closed_.size() <= most_closed_comms) return;
  if (const auto forgotten = comms_.extract(closed_.front())) size_ -= forgotten.mapped().size();
  closed_.pop_front();
}

void Traffic::give_up() {
  has_given_up_ = true;
  comms_.clear();
  size_ = 0;
}

Traffic::Entry* Traffic::entry_for(const Need& need) {
  const auto comm = comms_.find(need.comm);
  if (comm == comms_.end()) return nullptr;
  const auto [entry, is_new] = comm->second.try_emplace(key_of(need.peer, need.tag));
  if (is_new) entry->second.count.latest_send = need;
  if (is_new && ++size_ > most_entries) return give_up(), nullptr;
  return &entry->second;
}

std::uint64_t Traffic::add_send(const Need& send) {
  Entry* entry = entry_for(send);
  if (entry == nullptr) return 0;
  entry->count.latest_send = send;
  note_type(entry->sends, send);
  return ++entry->count.sent;
}

void Traffic::cancel_send(const Need& send) {
  if (Entry* entry = entry_for(send)) --entry->count.sent;
}

void Traffic::add_receive(const Need& receive) {
  Entry* entry = entry_for(receive);
  if (entry == nullptr) return;
  ++entry->count.received;
  note_type(entry->receives, receive);
}

void Traffic::describe(Wait& wait) const {
  for (const auto& [comm, entries] : comms_) {
    wait.comms.push_back(comm);
    for (const auto& [key, entry] : entries) wait.counts.push_back(entry.count);
  }
  std::ranges::sort(wait.comms);
}

std::map<int, std::vector<std::byte>> Traffic::messages_to_receivers(const Snapshot& own) const {
  std::map<int, std::vector<std::byte>> messages;
  for (const auto& [comm, entries] : comms_) {
    for (const auto& [key, entry] : entries) {
      if (entry.count.sent <= 0 || entry.count.latest_send.tag < 0) continue;
      std::vector<std::byte>& message = messages[entry.count.latest_send.peer];
      if (message.empty()) own.append_to(message);
      append(message, entry.count, entry.sends);
    }
  }
  return messages;
}

void Traffic::compare(const Snapshot& own, std::span<const std::byte> from_sender, std::span<const Need> pending,
                      Notices& notices) const {
  const Snapshot sender = Snapshot::take_from(from_sender);
  for (Entry theirs; !from_sender.empty();) {
    take(from_sender, theirs.count, theirs.sends);
    const Need& send = theirs.count.latest_send;
    const auto comm = comms_.find(send.comm);
    if (comm == comms_.end()) continue;
    const auto found = comm->second.find(key_of(sender.head.rank, send.tag));
    const Entry ours = found != comm->second.end() ? found->second : Entry();

    const std::int64_t left = theirs.count.sent - ours.count.received;
    const auto may_take_it = [&](const Need& each) { return each.may_match(send.comm, sender.head.rank, send.tag); };
    if (left > 0 && std::ranges::none_of(pending, may_take_it))
      notices.add({Notice::Kind::unreceived, {{sender, send}}, static_cast<std::uint64_t>(left)});
    for (const Need& receive : ours.receives) {
      const auto may_fit = [&](const Need& each) {
        return each.amount.flavour == receive.amount.flavour || each.amount.flavour == 0 || receive.amount.flavour == 0;
      };
      if (!theirs.sends.empty() && std::ranges::none_of(theirs.sends, may_fit))
        notices.add({Notice::Kind::types_differ, {{sender, theirs.sends.front()}, {own, receive}}});
    }
  }
}

}  // namespace tutti::check
