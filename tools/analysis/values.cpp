// Puts one function into static single-assignment form.

#include <algorithm>

#include "analysis/graph.hpp"

namespace tutti::analysis {
namespace {

using Nodes = std::vector<const Node*>;

bool allocates(std::string_view function) {
  return function.ends_with("alloc") || function.ends_with("memalign") || function.starts_with("operator new");
}

/// The argument whose contents a function of a library copies into another's, or `none`.
int source_of_copy(std::string_view function, int slot) {
  static const std::map<std::string_view, std::pair<int, int>> copies = {{"memcpy", {1, 0}},   {"memmove", {1, 0}},
                                                                         {"strcpy", {1, 0}},   {"strncpy", {1, 0}},
                                                                         {"MPI_Pack", {0, 3}}, {"MPI_Unpack", {0, 3}}};
  const auto found = copies.find(matching_name(function));
  return found != copies.end() && slot == contents_slot(found->second.second) ? found->second.first : none;
}

class Builder {
 public:
  Builder(Graph& graph, Body& body)
      : graph_(graph),
        body_(body),
        function_(*body.function),
        flow_(body.flow),
        values_(function_.blocks.size()),
        merges_(function_.blocks.size()),
        results_(function_.calls.size()) {}

  void run() {
    body_.branches.resize(function_.blocks.size());
    add_inputs();
    add_merges();
    for (const int block : flow_.order) {
      if (!function_.blocks[block].condition || !flow_.is_branch(block)) continue;
      const Condition& condition = *function_.blocks[block].condition;
      body_.branches[block] = branches_[block] =
          &add({.kind = Node::Kind::branch, .text = condition.text, .location = condition.location});
    }
    for (const int block : flow_.order) fill(block);
    for (const int block : flow_.order) close_merges(block);
    block_ = function_.exit;
    for (const int slot : body_.written_slots) body_.outputs[slot] = read(parameter_cell(slot));
    body_.outputs[returned_value_slot] = read({returned_variable()});
    body_.outputs[returned_contents_slot] = read({returned_variable(), Cell::Scope::local, true});
  }

 private:
  Node& add(Node node) {
    node.body = &body_;
    return graph_.add(std::move(node));
  }

  const Node* constant(std::string_view text) { return graph_.constant(intern(text)); }
  Cell parameter_cell(int slot) const {
    return {function_.parameters[slot / 2].variable, Cell::Scope::local, slot % 2 == 1};
  }

  void add_inputs() {
    for (int slot = 0; slot < 2 * std::ssize(function_.parameters); ++slot) {
      body_.inputs.push_back(&add({.kind = Node::Kind::input, .slot = slot}));
      values_[function_.entry][parameter_cell(slot)] = body_.inputs.back();
    }
    body_.inputs.push_back(&add({.kind = Node::Kind::input, .slot = reached_slot}));
  }

  void add_merge(const Cell& cell, int from) {
    for (const int join : flow_.joins[from]) {
      Node*& merge = merges_[join][cell];
      if (merge != nullptr) continue;
      values_[join][cell] = merge = &add({.kind = Node::Kind::merge});
      add_merge(cell, join);
    }
  }

  void add_merges() {
    const auto note = [&](const std::optional<Cell>& place, int block) {
      if (place && place->scope == Cell::Scope::local) add_merge(*place, block);
    };
    for (const int block : flow_.order) {
      for (const Instruction& instruction : function_.blocks[block].instructions) {
        if (const auto* assignment = std::get_if<Assignment>(&instruction)) note(assignment->target.place, block);
      }
    }
    for (const Site& site : body_.sites) {
      for (int slot = 0; site.block != none && slot < std::ssize(site.call->slots); ++slot) {
        if (may_write(site, slot)) note(site.call->slots[slot].place, site.block);
      }
    }
  }

  /// The branches that decide by which edge a block is entered.
  Nodes gates_of(int join) const {
    std::vector<int> from = flow_.predecessors[join];
    // What leads into a loop has no say in which round it is.
    const auto is_forward = [&](int block) { return !flow_.dominates(join, block); };
    if (std::count_if(from.begin(), from.end(), is_forward) == 1) std::erase_if(from, is_forward);
    const int top = flow_.dominator[join];
    std::set<int> blocks(from.begin(), from.end());
    for (const int block : from) {
      for (const int decider :
           flow_.deciders(block, [&](int each) { return each != top && flow_.dominates(top, each); })) {
        if (flow_.dominates(top, decider)) blocks.insert(decider);
      }
    }
    if (from.size() < flow_.predecessors[join].size()) blocks.erase(top);
    Nodes gates;
    for (const int block : blocks) {
      if (body_.branches[block] != nullptr) gates.push_back(body_.branches[block]);
    }
    return gates;
  }

  void close_merges(int join) {
    if (merges_[join].empty()) return;
    const Nodes gates = gates_of(join);
    for (auto& [cell, merge] : merges_[join]) {
      for (const int from : flow_.predecessors[join]) {
        block_ = from;
        merge->operands.push_back(read(cell));
      }
      merge->gates = gates;
    }
  }

  void fill(int block) {
    block_ = block;
    controls_.reset();
    for (const Instruction& instruction : function_.blocks[block].instructions) {
      if (const auto* assignment = std::get_if<Assignment>(&instruction)) {
        write(assignment->target, evaluate(assignment->value), assignment->location);
      } else if (const auto* invocation = std::get_if<Invocation>(&instruction)) {
        invoke(invocation->call);
      }
    }
    if (branches_.contains(block)) branches_[block]->operands = {evaluate(function_.blocks[block].condition->term)};
  }

  const Nodes& controls() {
    if (!controls_) controls_ = body_.controls(block_);
    return *controls_;
  }

  const Node* read(const Cell& cell) {
    if (cell.scope != Cell::Scope::local) return &graph_.shared(cell);
    for (int block = block_; block != none; block = flow_.dominator[block]) {
      if (const auto found = values_[block].find(cell); found != values_[block].end()) return found->second;
    }
    return constant("undefined");
  }

  void write(const Slot& target, const Node* value, const Location& location) {
    const Cell& cell = *target.place;
    if (!target.is_whole) value = &add({.kind = Node::Kind::merge, .operands = {evaluate(target.term), value}});
    if (cell.scope == Cell::Scope::local) {
      values_[block_][cell] = value;
      return;
    }
    // The other operand stands for the ranks that do not get here. Most calls that only some ranks make are on objects
    // that only those have, so a field does not depend on who calls.
    Nodes gates = controls();
    if (cell.scope == Cell::Scope::global) gates.push_back(body_.inputs.back());
    Node& shared = graph_.shared(cell);
    shared.operands.push_back(&add(
        {.kind = Node::Kind::merge, .location = location, .operands = {value, &shared}, .gates = std::move(gates)}));
  }

  const Node* evaluate(const Term& term) {
    Nodes operands;
    for (const Term& operand : term.operands) operands.push_back(evaluate(operand));
    switch (term.kind) {
      case Term::Kind::constant:
        return graph_.constant(term.text);
      case Term::Kind::cell:
        return read(term.cell);
      case Term::Kind::result:
        return result(term.call, term.cell.is_contents);
      case Term::Kind::operation:
        return &add({.kind = Node::Kind::operation, .text = term.text, .operands = std::move(operands)});
      case Term::Kind::element:
        return &add({.kind = Node::Kind::element, .operands = std::move(operands)});
      case Term::Kind::choice:
        break;
    }
    const Node* barrier =
        &add({.kind = Node::Kind::branch, .text = term.text, .location = term.location, .operands = {operands[0]}});
    return &add({.kind = Node::Kind::merge, .operands = {operands[1], operands[2]}, .gates = {barrier}});
  }

  const Node* result(int call, bool is_contents) {
    const Site& site = body_.sites[call];
    if (site.reached == nullptr) return constant("undefined");
    const Node*& node = results_[call][is_contents];
    if (node != nullptr) return node;
    const std::string& name = *site.call->name;
    if (!site.callees.empty()) return node = outcome(site, is_contents ? returned_contents_slot : returned_value_slot);
    if (site.routine != nullptr && !site.routine->is_collective && site.routine->out == none)
      return node = output(site);
    if (name == "omp_get_thread_num") return node = &add({.kind = Node::Kind::thread});
    // A failure ends the job.
    const bool is_status = is_mpi(name) && !name.ends_with("2c") && !name.ends_with("2f");
    return node = is_status || allocates(name) ? constant("success") : computed(site, site.actuals);
  }

  const Node* outcome(const Site& site, int slot) {
    return &add({.kind = Node::Kind::outcome, .slot = slot, .site = &site});
  }

  /// What a function makes that is not in the program.
  const Node* computed(const Site& site, Nodes from) {
    return &add({.kind = Node::Kind::operation, .text = site.call->name, .operands = std::move(from)});
  }

  /// Its operands are what it may differ by between the communicators that the call is made on.
  const Node* output(const Site& site) {
    const Routine& routine = *site.routine;
    Nodes operands;
    if (routine.output == Routine::Output::agreed) {
      const bool is_in_place = site.actuals.front()->is_constant("MPI_IN_PLACE");
      operands = {site.actuals[contents_slot(is_in_place ? routine.out : 0)]};
    } else if (routine.output == Routine::Output::size) {
      operands = {site.comm};
    } else if (routine.colour != none) {
      operands = {site.argument(routine.colour)};
    }
    return &add({.kind = Node::Kind::output,
                 .text = intern(matching_name(*site.call->name)),
                 .site = &site,
                 .location = site.call->location,
                 .operands = std::move(operands)});
  }

  const Node* written(const Site& site, int slot, const Nodes& read_only) {
    if (!site.callees.empty()) return outcome(site, slot);
    if (site.routine != nullptr) return output(site);
    const std::string& name = *site.call->name;
    if (name == "MPI_Is_thread_main") return &add({.kind = Node::Kind::thread});
    if (const int source = source_of_copy(name, slot);
        source != none && contents_slot(source) < std::ssize(site.actuals))
      return &add({.kind = Node::Kind::element, .operands = {site.actuals[contents_slot(source)]}});
    return computed(site, is_mpi(name) ? read_only : site.actuals);
  }

  void invoke(int number) {
    Site& site = body_.sites[number];
    const Call& call = *site.call;
    Nodes read_only;
    for (const Slot& slot : call.slots) {
      site.actuals.push_back(evaluate(slot.term));
      if (!slot.place) read_only.push_back(site.actuals.back());
    }
    site.reached = body_.inputs.back();
    if (!site.callees.empty() && !controls().empty()) {
      site.reached =
          &add({.kind = Node::Kind::merge, .operands = {site.reached, constant("undefined")}, .gates = controls()});
    }
    if (const Routine* routine = site.routine) {
      site.comm = routine->comm == none
                      ? constant("MPI_COMM_WORLD")
                      : site.actuals[routine->frees ? contents_slot(routine->comm) : value_slot(routine->comm)];
      for (const Cell& field : call.fields) graph_.shared(field).is_broadcast = true;
    }
    for (int slot = 0; slot < std::ssize(call.slots); ++slot) {
      if (!may_write(site, slot)) continue;
      Slot target = call.slots[slot];
      // A collective into a part of an array is taken to be one of those that fill it.
      target.is_whole |= site.routine != nullptr && site.routine->output == Routine::Output::agreed;
      target.is_whole &= matching_name(*call.name) != "MPI_Pack";
      write(target, written(site, slot, read_only), call.location);
    }
  }

  Graph& graph_;
  Body& body_;
  const Function& function_;
  const Flow& flow_;
  std::vector<std::map<Cell, const Node*>> values_;  ///< the latest in each block
  std::vector<std::map<Cell, Node*>> merges_;
  std::map<int, Node*> branches_;
  std::vector<std::array<const Node*, 2>> results_;
  int block_ = none;
  std::optional<Nodes> controls_;
};

}  // namespace

void add_values(Graph& graph, Body& body) { Builder(graph, body).run(); }

}  // namespace tutti::analysis
