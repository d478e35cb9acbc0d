#include "check/report.hpp"

#include <algorithm>
#include <set>

#include "base/locator.hpp"
#include "base/spawn.hpp"
#include "base/text.hpp"

namespace tutti::check {
namespace {

constexpr std::size_t most_groups = 8;
constexpr std::size_t most_callers = 3;
constexpr std::size_t most_earlier_calls = 3;

std::string_view name_of_operator(std::uint32_t op) {
  if (op < operator_count) return operator_names[op];
  return op == commuting_operator ? "a commutative operator of the program's"
                                  : "a non-commutative operator of the program's";
}

/// Ranks that share one line of a report.
struct Group {
  std::string text;
  const Participant* model;
  std::vector<int> ranks;
};

class Report {
 public:
  explicit Report(const Vocabulary& vocabulary) : vocabulary_(vocabulary), locator_(vocabulary.plug_in_folder) {}

  /// `write` runs twice: the first run only collects the addresses whose source lines must be looked up.
  template <class Write>
  std::string compose(Write write) {
    write();
    locator_.look_up();
    text_.clear();
    places_.clear();
    write();
    explain();
    return text_;
  }

  void line(std::size_t depth, const std::string& text) {
    text_ += "tutti: " + std::string(2 * depth, ' ') + text + '\n';
  }

  std::string function(Site site) const { return std::string(vocabulary_.functions[site.function]); }

  std::string place(const Snapshot& snapshot, std::uint64_t address) {
    return text_of(frames_at(snapshot, address).front());
  }

  std::string comm(const Snapshot& snapshot, std::uint64_t id) {
    const Position* position = snapshot.position_in(id);
    if (position == nullptr) return "a communicator";
    if (position->maker.address == 0) return position->last.comm == world_id ? "MPI_COMM_WORLD" : "MPI_COMM_SELF";
    const std::string maker = function(position->maker);
    const std::string kind = maker.starts_with("MPI_Win") ? "window"
                             : maker == "MPI_File_open"   ? "file"
                                                          : "communicator";
    return "the " + kind + " from " + maker + " at " + frames_at(snapshot, position->maker.address).front().place;
  }

  std::string call(const Record& record) const {
    std::vector<std::string> arguments;
    if (record.sent && record.expected && record.sent.text() != record.expected.text()) {
      arguments = {"sends " + record.sent.text(), "expects " + record.expected.text()};
    } else if (record.block()) {
      arguments = {record.block().text()};
    }
    if (record.op < no_operator) arguments.emplace_back(name_of_operator(record.op));
    if (record.root != no_root) arguments.push_back("root " + std::to_string(record.root));
    return function(record.site) + (arguments.empty() ? "" : '(' + join(arguments, ", ") + ')');
  }

  /// Writes a line for each group of participants with the same text from `describe`, and then the callers and earlier
  /// calls of the group's first rank.
  template <class Describe>
  void list(std::span<const Participant> participants, Describe describe) {
    std::vector<Group> groups;
    for (const Participant& participant : participants) {
      // Types may differ where their texts do not.
      const std::string text = describe(participant);
      const auto is_alike = [&](const Group& group) {
        return group.text == text && group.model->call.flavour() == participant.call.flavour();
      };
      auto group = std::find_if(groups.begin(), groups.end(), is_alike);
      if (group == groups.end()) group = groups.insert(group, {text, &participant});
      group->ranks.push_back(participant.snapshot->head.rank);
    }
    for (const Group& group : std::span(groups).first(std::min(groups.size(), most_groups))) {
      line(1, name_ranks(group.ranks) + ": " + group.text);
      callers(*group.model);
      if (!group.model->need) earlier_calls(*group.model);
    }
    if (groups.size() > most_groups) line(1, "and " + std::to_string(groups.size() - most_groups) + " more variants");
  }

  /// The text of a participant's call. It also notes the call's source lines, for the static checker's findings.
  std::string describe_call(const Participant& participant, bool names_comm) {
    const auto& [snapshot, record, remark, need] = participant;
    for (const Locator::Frame& frame : frames_at(*snapshot, record.site.address)) places_.insert(frame.place);
    if (need) {
      const std::string wait = function(record.site) + ' ' + place(*snapshot, record.site.address) + ", for ";
      return (need->site.address != record.site.address ? wait : "") + describe_need(*snapshot, *need);
    }
    return call(record) + (names_comm && record.comm != 0 ? " on " + comm(*snapshot, record.comm) + ',' : "") + ' ' +
           place(*snapshot, record.site.address) + (remark.empty() ? "" : ", " + remark);
  }

  std::string describe_need(const Snapshot& snapshot, const Need& need) {
    using enum Need::Kind;
    const std::string peer = need.peer != any ? "rank " + std::to_string(need.peer) : "any rank";
    std::vector<std::string> arguments;
    if (need.amount) arguments.push_back(need.amount.text());
    if (need.kind == shared_lock || need.kind == exclusive_lock) {
      arguments.push_back((need.kind == shared_lock ? "a shared lock on " : "an exclusive lock on ") +
                          (need.peer != any ? peer : "all ranks"));
    } else if (need.tag < any) {
      arguments.push_back((need.tag == post_tag ? "needs MPI_Win_post of " : "needs MPI_Win_complete of ") + peer);
    } else if (need.kind != collective) {
      arguments.push_back((need.kind == send ? "to " : "from ") + peer);
      arguments.push_back(need.tag != any ? "tag " + std::to_string(need.tag) : "any tag");
    }
    return function(need.site) + (arguments.empty() ? "" : '(' + join(arguments, ", ") + ')') + " on " +
           comm(snapshot, need.comm) + ", " + place(snapshot, need.site.address);
  }

  void near_miss(const NearMiss& miss) {
    const Need& send = miss.send;
    const Need& receive = miss.receive;
    const auto with = [&](const std::string& sent, const std::string& awaited) {
      line(1, "rank " + std::to_string(miss.sender->head.rank) + " sent " + sent + "; rank " +
                  std::to_string(send.peer) + " waits for " + awaited);
      line(2, describe_need(*miss.sender, send));
    };
    if (send.comm != receive.comm) return with("a message on another communicator", "it on its own");
    if (receive.tag == any || receive.tag == send.tag)
      return with("a message with this tag", "one from rank " + std::to_string(receive.peer));
    with("tag " + std::to_string(send.tag), "tag " + std::to_string(receive.tag));
  }

 private:
  /// The source frames of the call that returns to `address`.
  const std::vector<Locator::Frame>& frames_at(const Snapshot& snapshot, std::uint64_t address) {
    const Module module = snapshot.module_at(address);
    return locator_.frames(module.path.data(), module.offset_of_call(address));
  }

  static std::string text_of(const Locator::Frame& frame) {
    return (frame.function.empty() ? "" : "in " + frame.function + ' ') + "at " + frame.place;
  }

  void callers(const Participant& participant) {
    const Snapshot& snapshot = *participant.snapshot;
    const std::vector<Locator::Frame>& own = frames_at(snapshot, participant.call.site.address);
    std::vector<Locator::Frame> frames(own.begin() + 1, own.end());
    const Stall& stall = snapshot.head.stall;
    if (participant.need ||
        (stall.awaited.comm == participant.call.comm && stall.awaited.number == participant.call.number)) {
      for (const std::uint64_t caller : participant.need ? snapshot.wait.head.callers : stall.callers) {
        if (caller == 0) break;
        const std::vector<Locator::Frame>& more = frames_at(snapshot, caller);
        frames.insert(frames.end(), more.begin(), more.end());
      }
    }
    // The backtrace ends at main.
    const auto is_main = [](const Locator::Frame& frame) { return frame.function == "main"; };
    if (is_main(own.front())) return;
    std::size_t shown = 0;
    for (const Locator::Frame& frame : frames) {
      if (frame.has_line && shown++ < most_callers) line(2, "called " + text_of(frame));
      if (is_main(frame)) break;
    }
  }

  void earlier_calls(const Participant& participant) {
    const Snapshot& snapshot = *participant.snapshot;
    const Record& own = participant.call;
    auto at = std::find_if(snapshot.trail.rbegin(), snapshot.trail.rend(), [&](const Record& record) {
      return record.comm == own.comm && record.number == own.number;
    });
    at = at == snapshot.trail.rend() ? snapshot.trail.rbegin() : at + 1;
    for (std::size_t shown = 0; shown < most_earlier_calls && at != snapshot.trail.rend(); ++shown, ++at) {
      const bool names_comm = at->comm != own.comm;
      line(2, "after " + call(*at) + (names_comm ? " on " + comm(snapshot, at->comm) + ", " : " ") +
                  place(snapshot, at->site.address));
    }
  }

  void explain() {
    if (vocabulary_.explainer.empty()) return;
    std::vector<std::string> command = vocabulary_.explainer;
    command.insert(command.end(), places_.begin(), places_.end());
    for (const std::string& text : output_of(command)) line(1, text);
  }

  const Vocabulary& vocabulary_;
  Locator locator_;
  std::set<std::string> places_;
  std::string text_;
};

std::string cause_of(const Finding& finding, const std::string& which) {
  using enum Finding::Kind;
  switch (finding.kind) {
    case collective:
      return "ranks disagree on the collective in " + which;
    case root:
      return "ranks disagree on the root in " + which;
    case op:
      return "ranks disagree on the operator in " + which;
    case amounts:
      return "ranks disagree on the count or datatype in " + which;
    case earlier_call:
      return "ranks have disagreed on a call that is no longer on record, before " + which;
    case ending:
      return "a rank has finalized or freed the communicator without making " + which;
    case cycle:
      return "deadlock: collectives on different communicators wait for each other";
    case deadlock:
      return "deadlock: none of these calls can end";
    case other:
      break;
  }
  return finding.text;
}

std::string name_call(Report& report, const Snapshot& snapshot, const Record& call) {
  return "collective call " + std::to_string(call.number) + " on " + report.comm(snapshot, call.comm);
}

/// The record of a call that a rank is known to have made.
Record find_call(const Snapshot& snapshot, const Record& model) {
  const auto is_it = [&](const Record& record) { return record.comm == model.comm && record.number == model.number; };
  if (is_it(snapshot.head.stall.awaited)) return snapshot.head.stall.awaited;
  const auto found = std::find_if(snapshot.trail.begin(), snapshot.trail.end(), is_it);
  return found != snapshot.trail.end() ? *found : Record{};
}

std::string describe_absence(Report& report, const Participant& participant) {
  const auto& [snapshot, call, remark, need] = participant;
  if (call.comm != 0) return "waiting in " + report.describe_call(participant, true);
  if (call.site.address == 0) return "outside MPI since MPI_Init";
  return (call.site.is_current ? "in " : "outside MPI since ") + report.function(call.site) + ' ' +
         report.place(*snapshot, call.site.address);
}

}  // namespace

std::string report_error(const Finding& finding, const Vocabulary& vocabulary) {
  Report report(vocabulary);
  const bool names_comms = finding.kind >= Finding::Kind::cycle;
  return report.compose([&] {
    const std::string which =
        names_comms ? "" : name_call(report, *finding.participants.front().snapshot, finding.participants.front().call);
    report.line(0, "error: " + cause_of(finding, which));
    report.list(finding.participants,
                [&](const Participant& participant) { return report.describe_call(participant, names_comms); });
    for (const NearMiss& miss : finding.near_misses) report.near_miss(miss);
    if (!finding.followers.empty()) report.line(1, "stuck as well: " + name_ranks(finding.followers));
  });
}

std::string report_notices(std::span<const Notice> notices, const Vocabulary& vocabulary) {
  constexpr std::array causes = {"a send and its receive differ in type", "a message was never received",
                                 "a request was neither completed nor freed",
                                 "these calls would wait for each other if the MPI buffered no message, as it may"};
  Report report(vocabulary);
  return report.compose([&] {
    for (const auto& [kind, calls, cases] : notices) {
      report.line(0, std::string("warning: ") + causes[static_cast<std::size_t>(kind)] +
                         (cases > 1 ? ", in " + std::to_string(cases) + " cases like this" : ""));
      for (const auto& [rank, need] : std::span(calls).first(std::min(calls.size(), most_groups)))
        report.line(1, name_ranks({rank.head.rank}) + ": " + report.describe_need(rank, need));
      if (calls.size() > most_groups) report.line(1, "and " + std::to_string(calls.size() - most_groups) + " more");
    }
  });
}

std::string report_hang(const Hang& hang, std::span<const Snapshot> snapshots, const Vocabulary& vocabulary) {
  std::set<int> unanswered(hang.members.begin(), hang.members.end());
  std::vector<int> present;
  std::vector<int> absent;
  std::vector<Participant> callers;
  std::vector<Participant> elsewhere;
  for (const Snapshot& snapshot : snapshots) {
    if (unanswered.erase(snapshot.head.rank) == 0) continue;
    const Position* position = snapshot.position_in(hang.call.comm);
    const Record call = find_call(snapshot, hang.call);
    const bool has_come = call.comm != 0 || (position != nullptr && position->last.number >= hang.call.number);
    (has_come ? present : absent).push_back(snapshot.head.rank);
    if (call.comm != 0) callers.push_back({&snapshot, call});
    const Record& awaited = snapshot.head.stall.awaited;
    if (!has_come)
      elsewhere.push_back({&snapshot, awaited.comm != 0 ? awaited : Record{.site = snapshot.head.latest_call}});
  }
  absent.insert(absent.end(), unanswered.begin(), unanswered.end());
  if (absent.empty() || callers.empty()) return "";

  Report report(vocabulary);
  return report.compose([&] {
    report.line(0, "warning: " + name_call(report, *callers.front().snapshot, hang.call) + " has waited " +
                       std::to_string(hang.waited.count()) + " s; the job goes on");
    report.line(0, "arrived: " + name_ranks(present));
    report.list(callers, [&](const Participant& participant) { return report.describe_call(participant, false); });
    report.line(0, "not arrived: " + name_ranks(absent));
    report.list(elsewhere, [&](const Participant& participant) { return describe_absence(report, participant); });
    if (!unanswered.empty())
      report.line(1, name_ranks({unanswered.begin(), unanswered.end()}) +
                         ": no answer; all ranks of that node compute, or are blocked inside the MPI");
  });
}

}  // namespace tutti::check
