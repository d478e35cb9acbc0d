#include "check/observer/leftovers.hpp"

#include "base/serialization.hpp"
#include "check/observer/record.hpp"
#include "check/observer/vote.hpp"
#include "native/merging.hpp"

namespace tutti::mpi {
namespace {

void note_requests(const check::Snapshot& own, check::Notices& notices) {
  runtime->requests.for_each_started([&](const progress::Operation& operation) {
    const auto note = [&](const check::Need& need) { notices.add({check::Notice::Kind::request_left, {{own, need}}}); };
    if (const auto* checked = dynamic_cast<const CheckedOperation*>(&operation)) note(need_of(checked->call()));
    if (const auto* counted = dynamic_cast<const CountedOperation*>(&operation))
      note((counted->halves.receive ? counted->halves.receive : counted->halves.send)->need);
  });
}

}  // namespace

check::Notices find_leftovers(CheckState& state) {
  const check::Snapshot own = state.node_journals.own().take_snapshot(0).names_only();
  CheckedMessages& messages = state.messages;
  check::Notices notices;
  std::vector<check::Need> pending;
  {
    const progress::Progress::Lock lock(runtime->progress);
    pending = messages.settle();
    note_requests(own, notices);
  }

  NativeTransport transport(state.second_world, state.second_world);
  check::Messenger messenger(transport);
  for (auto& [receiver, bytes] : messages.traffic.messages_to_receivers(own))
    messenger.send({receiver, std::move(bytes)});
  for (const auto& [sender, bytes] : messenger.drain(own.head.rank, NativeBootstrap(state.second_world).size()))
    messages.traffic.compare(own, bytes, pending, notices);

  std::vector<check::RankHistory> histories = {{own, messages.history.events}};
  const auto encode = [&](int) {
    std::vector<std::byte> bytes;
    notices.append_to(bytes);
    for (const auto& [rank, events] : histories) {
      rank.append_to(bytes);
      append(bytes, events);
    }
    return bytes;
  };
  merge_up(state.second_world, encode, [&](int, std::span<const std::byte> bytes) {
    notices.add_from(bytes);
    while (!bytes.empty())
      take(bytes, histories.emplace_back(check::RankHistory{check::Snapshot::take_from(bytes)}).events);
  });
  if (own.head.rank != 0) return {};
  if (std::optional<check::Notice> notice = check::find_need_for_buffering(histories)) notices.add(std::move(*notice));
  return notices;
}

}  // namespace tutti::mpi
