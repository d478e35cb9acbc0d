#include "check/compare.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "check/deadlock.hpp"

namespace tutti::check {
namespace {

using Snapshots = std::span<const Snapshot>;

struct Entry {
  const Record* record;
  const Snapshot* snapshot;

  auto key() const { return std::tuple(record->comm, record->number, snapshot->head.rank); }
};

using Entries = std::span<const Entry>;

/// Every recorded call, once for each rank, sorted by communicator and call number.
std::vector<Entry> entries_of(Snapshots snapshots) {
  std::vector<Entry> entries;
  for (const Snapshot& snapshot : snapshots) {
    const auto add = [&](const Record& record) {
      if (record.comm != 0 && record.number != 0) entries.push_back({&record, &snapshot});
    };
    for (const Record& record : snapshot.trail) add(record);
    for (const Position& position : snapshot.positions) add(position.last);
    add(snapshot.head.failed_call);
    add(snapshot.head.stall.awaited);
  }
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.key() < b.key(); });
  const auto same = [](const Entry& a, const Entry& b) { return a.key() == b.key(); };
  entries.erase(std::unique(entries.begin(), entries.end(), same), entries.end());
  return entries;
}

Finding finding_of(Finding::Kind kind, Entries call) {
  Finding finding{kind};
  for (const auto& [record, snapshot] : call) finding.participants.push_back({snapshot, *record});
  return finding;
}

bool amounts_differ(Entries call) {
  Amount model;
  for (const Entry& entry : call) {
    for (const Amount& amount : {entry.record->sent, entry.record->expected}) {
      if (amount && model && !amount.fits(model)) return true;
      if (amount && model.flavour == 0) model = amount;
    }
  }
  return false;
}

/// In a call with unequal blocks, finds a sender and a receiver that disagree on the block between them.
std::optional<Finding> find_mismatched_block(Entries call) {
  std::vector<Entry> shown;
  std::copy_if(call.begin(), call.end(), std::back_inserter(shown), [](const Entry& entry) {
    const Record& failed_call = entry.snapshot->head.failed_call;
    return failed_call.comm == entry.record->comm && failed_call.number == entry.record->number;
  });
  for (const auto& [send, sender] : shown) {
    for (const auto& [receive, receiver] : shown) {
      if (receiver->head.comm_rank >= std::ssize(sender->exchanges) ||
          sender->head.comm_rank >= std::ssize(receiver->exchanges))
        continue;
      const Amount& sent = sender->exchanges[receiver->head.comm_rank].to;
      const Amount& expected = receiver->exchanges[sender->head.comm_rank].from;
      if (sent.fits(expected)) continue;
      return Finding{
          Finding::Kind::amounts,
          {{sender, *send, "sends " + sent.text() + " to rank " + std::to_string(receiver->head.rank)},
           {receiver, *receive, "expects " + expected.text() + " from rank " + std::to_string(sender->head.rank)}}};
    }
  }
  return std::nullopt;
}

std::optional<Finding> compare(Entries call) {
  using enum Finding::Kind;
  const auto differ = [&](auto field) {
    return std::any_of(call.begin(), call.end(),
                       [&](const Entry& entry) { return field(*entry.record) != field(*call.front().record); });
  };
  if (differ([](const Record& record) { return record.compared_function(); })) return finding_of(collective, call);
  if (differ([](const Record& record) { return record.root; })) return finding_of(root, call);
  if (differ([](const Record& record) { return record.op; })) return finding_of(op, call);
  if (amounts_differ(call)) return finding_of(amounts, call);
  if (differ([](const Record& record) { return record.chain; })) return finding_of(earlier_call, call);
  return find_mismatched_block(call);
}

/// Finds ranks that have freed the communicator or finalized before this call, and lists them after those that made it.
std::optional<Finding> find_early_exits(Entries call, std::span<const Participant> endings) {
  const Record& made = *call.front().record;
  const auto is_early = [&](const Participant& ending) { return ending.call.number <= made.number; };
  if (std::none_of(endings.begin(), endings.end(), is_early)) return std::nullopt;
  Finding finding = finding_of(Finding::Kind::ending, call);
  std::copy_if(endings.begin(), endings.end(), std::back_inserter(finding.participants), is_early);
  return finding;
}

std::optional<Finding> find_mismatch(Snapshots snapshots) {
  std::map<std::uint64_t, std::vector<Participant>> endings;
  for (const Snapshot& snapshot : snapshots) {
    for (const Position& position : snapshot.positions) {
      if (position.ender.address != 0)
        endings[position.last.comm].push_back(
            {&snapshot, {position.last.comm, position.last.number + 1, 0, position.ender}});
    }
  }
  // A differing chain only shows that some earlier call differed, so the search goes on for a more precise finding.
  std::optional<Finding> vague;
  const std::vector<Entry> entries = entries_of(snapshots);
  for (auto first = entries.begin(), end = first; first != entries.end(); first = end) {
    const Record& model = *first->record;
    while (end != entries.end() && end->record->comm == model.comm && end->record->number == model.number) ++end;
    std::optional<Finding> finding = compare({first, end});
    if (!finding) finding = find_early_exits({first, end}, endings[model.comm]);
    if (finding && finding->kind != Finding::Kind::earlier_call) return finding;
    if (!vague) vague = finding;
  }
  return vague;
}

}  // namespace

std::optional<Finding> compare(Snapshots snapshots) {
  std::optional<Finding> finding = find_mismatch(snapshots);
  return finding ? finding : find_deadlock(snapshots);
}

}  // namespace tutti::check
