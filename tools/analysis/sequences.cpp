#include "analysis/sequences.hpp"

#include <algorithm>

#include "analysis/rules.hpp"

namespace tutti::analysis {
namespace {

/// A longer sequence becomes one item, so that calls within calls cannot make it grow without end.
constexpr std::size_t longest_sequence = 256;

/// One item that stands for the sequences together.
Item fold(std::uint64_t hash, const std::vector<Sequence>& sequences) {
  Item folded{hash};
  for (const Sequence& sequence : sequences) {
    folded.hash = mix(folded.hash, sequence.size());
    for (const Item& item : sequence) {
      folded.hash = mix(folded.hash, item.hash);
      if (folded.is_way_back()) folded.first = item.first;
    }
  }
  return folded;
}

/// What a choice among some sequences comes to. An arm that only tries again is none.
Sequence either(std::uint64_t condition, std::vector<Sequence> arms) {
  Sequence again(1);
  std::erase(arms, again);
  if (arms.empty()) return again;
  if (std::count(arms.begin(), arms.end(), arms.front()) == std::ssize(arms)) return arms.front();
  const Item item = fold(condition, arms);
  return item.is_way_back() ? Sequence() : Sequence{item};
}

/// A condition as a comparison for equality, or a test for zero, and whether it is the opposite of that.
struct Test {
  const Node* left;
  const Node* right = nullptr;
  bool is_opposite = true;

  explicit Test(const Node* condition) : left(condition) {
    while (right == nullptr) {
      const std::vector<const Node*>& operands = left->operands;
      if (left->is_operation("==")) {
        const bool is_reversed = operands[0]->kind == Node::Kind::constant;
        is_opposite = !is_opposite;
        right = operands[is_reversed ? 0 : 1];
        left = operands[is_reversed ? 1 : 0];
        if (right->is_constant("0")) right = nullptr;
      } else if (left->is_operation("<") && operands[0]->is_constant("0")) {
        left = operands[1];  // ranks and counts are not negative
      } else if (left->is_operation("!") || (left->is_operation("<") && operands[1]->is_constant("1"))) {
        is_opposite = !is_opposite;
        left = operands[0];
      } else {
        break;
      }
    }
  }

  std::uint64_t key() const { return mix(left->key, right != nullptr ? right->key : 0); }
};

}  // namespace

const Sequence& Tracer::of(const Body& body, const Bindings& bindings) {
  // A call within itself finds the entry empty.
  const auto [entry, is_new] = known_.try_emplace({&body, bindings});
  if (is_new) {
    Sequence whole = Walk(*this, body, bindings).from(body.function->entry, body.function->exit);
    std::erase_if(whole, [](const Item& item) { return item.is_way_back(); });
    entry->second = whole.size() > longest_sequence ? Sequence{fold(0, {whole})} : std::move(whole);
  }
  return entry->second;
}

Sequence Tracer::Walk::arm(int branch, std::size_t which, int stop) {
  open_.insert(branch);
  Sequence sequence = from(body_.flow.successors[branch][which], stop);
  open_.erase(branch);
  return sequence;
}

void Tracer::Walk::assume(int branch, std::size_t which) {
  const Test test(body_.branches[branch]->operands.front());
  assumption_ = {test.key(), (which == 0) != test.is_opposite};
}

std::optional<bool> Tracer::Walk::decide(int branch) {
  const Block& block = body_.function->blocks[branch];
  if (body_.branches[branch] == nullptr || block.is_switch || block.successors.size() != 2) return std::nullopt;
  const Test test(body_.branches[branch]->operands.front());
  if (assumption_ && assumption_->first == test.key()) {
    assumed_branches_.insert(branch);
    return assumption_->second != test.is_opposite;
  }
  const Handle* left = tracer_.origins_.if_constant(test.left, bindings_);
  const Handle* right = tracer_.origins_.if_constant(test.right, bindings_);
  if (left == nullptr || (test.right != nullptr && right == nullptr)) return std::nullopt;
  const std::string& first = *left->constant();
  const std::string second = right != nullptr ? *right->constant() : "0";
  const auto is_number = [](const std::string& text) { return std::isdigit(text.front()) != 0; };
  if (first != second && !(is_number(first) && is_number(second))) return std::nullopt;
  return (first == second) != test.is_opposite;
}

void Tracer::Walk::add_calls(int block, Sequence& sequence) {
  Origins& origins = tracer_.origins_;
  const auto constant = [&](const Node* node) {
    const Handle* handle = origins.if_constant(node, bindings_);
    return handle != nullptr ? handle->constant() : nullptr;
  };
  for (const Instruction& instruction : body_.function->blocks[block].instructions) {
    const auto* invocation = std::get_if<Invocation>(&instruction);
    if (invocation == nullptr) continue;
    const Site& site = body_.sites[invocation->call];
    if (site.is_collective()) {
      const Handle* comm = origins.of(*site.comm, bindings_);
      if (!tracer_.counts_(*comm)) continue;
      std::uint64_t hash = mix(0, intern(matching_name(*site.call->name)));
      for (const Node* origin : comm->origins) hash = mix(hash, origin->id);
      sequence.push_back({hash,
                          {&site, &site, comm, constant(site.argument(site.routine->root)),
                           constant(site.argument(site.routine->op)), constant(common_datatype(site))}});
    }
    const auto has_collectives = [](const Body* callee) { return callee->has_collectives; };
    if (std::none_of(site.callees.begin(), site.callees.end(), has_collectives)) continue;
    std::vector<Sequence> arms;
    for (const Body* callee : site.callees) {
      if (!callee->flow.returns && site.callees.size() > 1) continue;
      arms.push_back(callee->has_collectives ? tracer_.of(*callee, origins.bind(site, *callee, bindings_))
                                             : Sequence());
    }
    if (arms.empty()) continue;
    for (Item item : either(mix(0, site.call->symbol), std::move(arms))) {
      item.first.entry = &site;
      sequence.push_back(item);
    }
  }
}

Sequence Tracer::Walk::choose(int branch) {
  if (const auto found = choices_.find(branch); found != choices_.end()) return found->second;
  const std::optional<bool> outcome = decide(branch);
  std::vector<Sequence> arms;
  for (std::size_t which = 0; which < body_.flow.successors[branch].size(); ++which) {
    if (!outcome || *outcome == (which == 0)) arms.push_back(arm(branch, which, body_.flow.post_dominator[branch]));
  }
  const Node* condition = body_.branches[branch];
  return choices_[branch] = either(condition != nullptr ? condition->operands.front()->shape : 0, std::move(arms));
}

Sequence Tracer::Walk::from(int block, int stop) {
  const Flow& flow = body_.flow;
  Sequence sequence;
  for (; block != stop; block = flow.post_dominator[block]) {
    add_calls(block, sequence);
    if (!flow.is_branch(block)) continue;
    const Sequence chosen = open_.contains(block) ? Sequence(1) : choose(block);
    sequence.insert(sequence.end(), chosen.begin(), chosen.end());
    if (!chosen.empty() && chosen.back().is_way_back()) break;
  }
  return sequence;
}

}  // namespace tutti::analysis
