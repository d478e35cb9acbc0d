// Within a parallel region, a collective is in order if one thread makes it, and if a barrier lies between it and those
// that another thread may make on the same communicator.

#include <algorithm>

#include "analysis/rules.hpp"

namespace tutti::analysis {
namespace {

using Kind = Construct::Kind;

/// Who runs a piece of code.
struct Lane {
  const Construct* region = nullptr;  ///< null if the code is serial
  const Construct* owner = nullptr;   ///< which one thread runs; null if all do

  auto operator<=>(const Lane&) const = default;  // NOLINT(modernize-use-nullptr): a fault of clang-tidy 14
};

/// Stands for a branch on the thread's number.
const Construct chosen_thread{.kind = Kind::master};

/// A collective after which no barrier has come yet.
struct Pending {
  const Site* site;
  const Handle* comm;
  const Construct* owner;
  bool is_left = false;  ///< its construct has ended, so other threads may be past it

  auto operator<=>(const Pending&) const = default;  // NOLINT(modernize-use-nullptr): a fault of clang-tidy 14
};

using Pendings = std::set<Pending>;

struct Context {
  const Body* body;
  Lane lane;
  Bindings bindings;

  auto operator<=>(const Context&) const = default;  // NOLINT(modernize-use-nullptr): a fault of clang-tidy 14
};

Lane lane_in(const Context& context, int number) {
  if (number == none) return context.lane;
  const Construct& construct = context.body->function->constructs[number];
  const Lane outer = lane_in(context, construct.parent);
  if (construct.kind == Kind::parallel) return {&construct};
  if (outer.region == nullptr) return outer;
  switch (construct.kind) {
    case Kind::single:
    case Kind::master:
    case Kind::sections:
    case Kind::section:
      return {outer.region, &construct};
    case Kind::task:
      return outer.owner != nullptr ? Lane{outer.region, &construct} : outer;
    case Kind::task_loop:
      return {&construct};
    case Kind::ordered:
      return {};
    default:
      return outer;
  }
}

void end_construct(const Construct& construct, Pendings& pendings) {
  Pendings kept;
  for (Pending pending : pendings) {
    pending.is_left |= pending.owner == &construct;
    const bool is_awaited = construct.kind == Kind::task_wait && pending.owner->kind == Kind::task;
    if (!construct.ends_in_barrier && !is_awaited) kept.insert(pending);
  }
  pendings = std::move(kept);
}

class ThreadCheck {
 public:
  explicit ThreadCheck(Analysis& analysis)
      : analysis_(analysis), by_thread_(analysis.graph, [](const Node& node) {
          return node.kind == Node::Kind::thread ? Variance::Part::source : Variance::Part::relay;
        }) {}

  /// Returns what is pending when the function returns.
  Pendings walk(const Context& context, const Pendings& at_entry) {
    const auto [known, is_new] = walks_.try_emplace({context, at_entry}, at_entry);
    if (!is_new) return known->second;
    const Body& body = *context.body;
    std::vector<Pendings> after(body.function->blocks.size());
    for (bool changed = true; std::exchange(changed, false);) {
      for (const int block : body.flow.order) {
        Pendings pendings = block == body.function->entry ? at_entry : Pendings();
        for (const int from : body.flow.predecessors[block]) pendings.insert(after[from].begin(), after[from].end());
        for (const Instruction& instruction : body.function->blocks[block].instructions) {
          if (const auto* ending = std::get_if<Ending>(&instruction))
            end_construct(body.function->constructs[ending->construct], pendings);
          if (const auto* invocation = std::get_if<Invocation>(&instruction))
            call(context, body.sites[invocation->call], pendings);
        }
        const std::size_t before = after[block].size();
        after[block].merge(pendings);
        changed |= after[block].size() != before;
      }
    }
    return known->second = after[body.function->exit];
  }

 private:
  void call(const Context& context, const Site& site, Pendings& pendings) {
    Lane lane = lane_in(context, site.call->construct);
    if (lane.region == nullptr) return;
    if (lane.owner == nullptr) {
      const std::vector<const Node*> controls = context.body->controls(site.block);
      if (std::any_of(controls.begin(), controls.end(), [&](const Node* each) { return by_thread_.varies(*each); }))
        lane.owner = &chosen_thread;
    }
    if (site.is_collective()) return collective(context, site, lane, pendings);
    Pendings after;
    for (const Body* callee : site.callees) {
      const bool matters = callee->has_collectives || callee->has_constructs;
      after.merge(matters ? walk({callee, lane, analysis_.origins.bind(site, *callee, context.bindings)}, pendings)
                          : Pendings(pendings));
    }
    if (!site.callees.empty()) pendings = std::move(after);
  }

  void collective(const Context& context, const Site& site, Lane lane, Pendings& pendings) {
    const Handle* comm = analysis_.origins.of(*site.comm, context.bindings);
    // Each thread may have a communicator of its own.
    if (comm->is_indexed || by_thread_.varies(*site.comm)) return;
    const std::string& name = *site.call->name;
    if (lane.owner == nullptr) {
      analysis_.findings.add(
          {Rule::every_thread,
           site.call->location,
           "several threads may call " + name + " on one communicator, because of " + quoted(lane.region->text),
           {lane.region->location, quoted(lane.region->text) + " runs it on several threads"}});
      return;
    }
    for (const Pending& other : pendings) {
      const bool is_beside = other.is_left || other.owner == &chosen_thread ||
                             (other.owner->kind == Kind::sections && other.owner != lane.owner);
      if (other.comm != comm || !is_beside || (other.owner->kind == Kind::master && lane.owner->kind == Kind::master))
        continue;
      const Construct& culprit = other.owner != &chosen_thread ? *other.owner : *lane.owner;
      const Location& earlier = other.site->call->location;
      analysis_.findings.add(
          {Rule::unordered_threads,
           site.call->location,
           "threads may call " + name + " and " + *other.site->call->name +
               " on one communicator in any order, because of " + quoted(culprit.text),
           {culprit.location, "no barrier orders this " + quoted(culprit.text) + " and the other call"},
           {{earlier, "the earlier call is here"}},
           {earlier}});
    }
    pendings.insert({&site, comm, lane.owner});
  }

  Analysis& analysis_;
  Variance by_thread_;
  std::map<std::pair<Context, Pendings>, Pendings> walks_;
};

}  // namespace

void check_threads(Analysis& analysis) {
  std::optional<ThreadCheck> check;
  for (const Body& body : analysis.graph.bodies) {
    if (!body.has_collectives || body.function->constructs.empty()) continue;
    if (!check) check.emplace(analysis);
    check->walk({&body}, {});
  }
}

}  // namespace tutti::analysis
