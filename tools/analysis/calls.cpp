// Who calls whom, and what follows from that alone.

#include <algorithm>

#include "analysis/graph.hpp"

namespace tutti::analysis {
namespace {

using Definitions = std::multimap<Name, Body*>;

/// A build may define a name once in each of several programs. Then the caller's file has the first say.
void add_definitions(const Definitions& definitions, Name symbol, Site& site) {
  const auto [first, end] = definitions.equal_range(symbol);
  const auto is_near = [&](const auto& entry) {
    return entry.second->function->location.file == site.caller->function->location.file;
  };
  const bool has_near = std::any_of(first, end, is_near);
  for (auto entry = first; entry != end; ++entry) {
    if (!has_near || is_near(*entry)) site.callees.push_back(entry->second);
  }
}

void resolve(const Program& program, const Definitions& definitions, Site& site) {
  const Call& call = *site.call;
  const Routine* routine = find_routine(*call.name);
  // A program may define MPI's functions itself, as stubs or to profile them.
  if (routine != nullptr && std::max({routine->comm, routine->out, routine->second_out}) < std::ssize(call.slots) / 2)
    site.routine = routine;
  if (is_mpi(*call.name) || call.symbol == nullptr) return;
  std::set<Name> seen = {call.symbol};
  for (std::vector<Name> waiting = {call.symbol}; !waiting.empty();) {
    const Name symbol = waiting.back();
    waiting.pop_back();
    add_definitions(definitions, symbol, site);
    const auto overriders = program.overriders.find(symbol);
    if (!call.is_virtual || overriders == program.overriders.end()) continue;
    for (const Name overrider : overriders->second) {
      if (seen.insert(overrider).second) waiting.push_back(overrider);
    }
  }
  std::sort(site.callees.begin(), site.callees.end(),
            [](const Body* a, const Body* b) { return a->function < b->function; });
}

/// Applies `improve` to all bodies until it changes none.
template <class Improve>
void settle(std::deque<Body>& bodies, Improve improve) {
  for (bool changed = true; std::exchange(changed, false);) {
    for (Body& body : bodies) changed |= improve(body);
  }
}

void find_flows(std::deque<Body>& bodies) {
  std::set<const Body*> aborting;
  std::map<const Body*, std::ptrdiff_t> known_aborts;
  const auto aborts = [&](const Site& site) {
    return !site.callees.empty() && !site.call->is_virtual &&
           std::all_of(site.callees.begin(), site.callees.end(),
                       [&](const Body* callee) { return aborting.contains(callee); });
  };
  settle(bodies, [&](Body& body) {
    const std::ptrdiff_t count = 1 + std::count_if(body.sites.begin(), body.sites.end(), aborts);
    if (std::exchange(known_aborts[&body], count) == count) return false;
    body.flow = Flow(*body.function, [&](int call) { return aborts(body.sites[call]); });
    return !body.flow.returns && aborting.insert(&body).second;
  });
}

bool find_writes(Body& body) {
  const std::size_t before = body.written_slots.size();
  const std::vector<Parameter>& parameters = body.function->parameters;
  const auto note = [&](const std::optional<Cell>& place) {
    for (int i = 0; place && i < std::ssize(parameters); ++i) {
      if (parameters[i].variable == place->variable) body.written_slots.insert(value_slot(i) + place->is_contents);
    }
  };
  for (const int block : body.flow.order) {
    for (const Instruction& instruction : body.function->blocks[block].instructions) {
      if (const auto* assignment = std::get_if<Assignment>(&instruction)) note(assignment->target.place);
    }
  }
  for (const Site& site : body.sites) {
    for (int slot = 0; site.block != none && slot < std::ssize(site.call->slots); ++slot) {
      if (may_write(site, slot)) note(site.call->slots[slot].place);
    }
  }
  return body.written_slots.size() != before;
}

bool find_contents(Body& body) {
  const auto before = std::pair(body.has_collectives, body.has_constructs);
  body.has_constructs |= !body.function->constructs.empty();
  for (const Site& site : body.sites) {
    if (site.block == none) continue;
    body.has_collectives |= site.is_collective();
    for (const Body* callee : site.callees) {
      body.has_collectives |= callee->has_collectives;
      body.has_constructs |= callee->has_constructs;
    }
  }
  return before != std::pair(body.has_collectives, body.has_constructs);
}

}  // namespace

bool may_write(const Site& site, int slot) {
  if (!site.call->slots[slot].place) return false;
  if (const Routine* routine = site.routine)
    return slot == contents_slot(routine->out) || slot == contents_slot(routine->second_out);
  // What has been freed is not used again.
  const std::string& name = *site.call->name;
  if (site.callees.empty()) return !name.ends_with("free") && name != "MPI_Type_commit";
  return std::any_of(site.callees.begin(), site.callees.end(),
                     [&](const Body* callee) { return callee->written_slots.contains(slot); });
}

void link_calls(const Program& program, std::deque<Body>& bodies) {
  Definitions definitions;
  for (const Function& function : program.functions)
    definitions.emplace(function.symbol, &bodies.emplace_back(Body{&function}));
  for (Body& body : bodies) {
    for (const Call& call : body.function->calls) {
      Site& site = body.sites.emplace_back(Site{&call, &body});
      if (call.name != nullptr) resolve(program, definitions, site);
    }
  }
  find_flows(bodies);
  for (Body& body : bodies) {
    for (const int block : body.flow.order) {
      for (const Instruction& instruction : body.function->blocks[block].instructions) {
        if (const auto* invocation = std::get_if<Invocation>(&instruction)) body.sites[invocation->call].block = block;
      }
    }
    for (const Site& site : body.sites) {
      if (site.block == none) continue;
      for (const Body* callee : site.callees)
        bodies[callee->function - program.functions.data()].callers.push_back(&site);
    }
  }
  settle(bodies, find_writes);
  settle(bodies, find_contents);
}

}  // namespace tutti::analysis
