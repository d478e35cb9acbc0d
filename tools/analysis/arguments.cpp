#include <algorithm>

#include "analysis/rules.hpp"

namespace tutti::analysis {
namespace {

class ArgumentCheck {
 public:
  ArgumentCheck(Analysis& analysis, const Site& site)
      : analysis_(analysis), site_(site), comm_(*analysis.origins.of(*site.comm)) {}

  void run() {
    check_root();
    const auto has_conflict = [](const Handle& handle) {
      return std::any_of(handle.origins.begin(), handle.origins.end(), [&](const Node* one) {
        return std::any_of(handle.origins.begin(), handle.origins.end(), [&](const Node* other) {
          return one->kind == Node::Kind::constant && other->kind == one->kind && conflict(one->text, other->text);
        });
      });
    };
    check_choice(Rule::op, "operator", site_.argument(site_.routine->op), has_conflict);
    check_choice(Rule::datatype, "datatype", common_datatype(site_), has_conflict);
    // Ranks that pick among parts mostly pick their own.
    check_choice(Rule::communicator, "communicator", site_.comm, [&](const Handle& handle) {
      return handle.origins.size() > 1 && analysis_.groups.of(handle).size() == 1;
    });
  }

 private:
  void report(Rule rule, const std::string& what, const Node* branch, const Variance& variance, const Node& value) {
    Finding finding{rule, site_.call->location,
                    "the " + what + " of " + *site_.call->name + " may differ between ranks"};
    finding.cause = {site_.call->location, "the " + what + " depends on the rank"};
    if (branch != nullptr) {
      finding.message += ", depending on " + quoted(branch->text);
      finding.cause = {branch->location, quoted(branch->text) + " may differ between ranks"};
    }
    explain_variance(finding, variance, value);
    analysis_.findings.add(std::move(finding));
  }

  /// The branch by which ranks get different origins of a value.
  std::pair<const Node*, const Variance*> find_choice(const Node& value,
                                                      const std::function<bool(const Handle&)>& matters) {
    std::pair<const Node*, const Variance*> found;
    Origins::trace(value, [&](const Node& node, bool) {
      for (const Node* barrier : node.gates) {
        if (found.first != nullptr || barrier->kind != Node::Kind::branch) continue;
        const Variance* variance = analysis_.groups.varies(*barrier, comm_);
        if (variance != nullptr && chooses(node) && matters(*analysis_.origins.of(node))) found = {barrier, variance};
      }
    });
    return found;
  }

  bool chooses(const Node& merge) {
    std::set<const Handle*> handles;
    for (const Node* operand : merge.operands) {
      if (const Handle* handle = analysis_.origins.of(*operand); !handle->origins.empty()) handles.insert(handle);
    }
    return handles.size() > 1;
  }

  void check_choice(Rule rule, const std::string& what, const Node* value,
                    const std::function<bool(const Handle&)>& matters) {
    if (value == nullptr || !matters(*analysis_.origins.of(*value))) return;
    if (const auto [branch, variance] = find_choice(*value, matters); branch != nullptr)
      report(rule, what, branch, *variance, *branch);
  }

  void check_root() {
    const Node* root = site_.argument(site_.routine->root);
    const Variance* variance = root != nullptr ? analysis_.groups.varies(*root, comm_) : nullptr;
    if (variance == nullptr) return;
    // As in `if (rank == i) MPI_Bcast(..., rank, comm)`.
    for (const Node* branch : site_.caller->controls(site_.block)) {
      const Node* test = branch->operands.front();
      while (test->is_operation("!")) test = test->operands.front();
      if (test->is_operation("==") && std::ranges::count(test->operands, root->key, &Node::key) == 1) return;
    }
    const std::vector<const Node*>& origins = analysis_.origins.of(*root)->origins;
    // On an intercommunicator it has to differ.
    if (std::any_of(origins.begin(), origins.end(), [](const Node* each) { return each->is_constant("MPI_ROOT"); }))
      return;
    report(Rule::root, "root", find_choice(*root, [](const Handle&) { return true; }).first, *variance, *root);
  }

  Analysis& analysis_;
  const Site& site_;
  const Handle& comm_;
};

}  // namespace

const Node* common_datatype(const Site& site) {
  const Routine& routine = *site.routine;
  const auto is_in_place = [](const Node* actual) { return actual->is_constant("MPI_IN_PLACE"); };
  const bool is_ignored =
      routine.root != none && routine.op == none && std::any_of(site.actuals.begin(), site.actuals.end(), is_in_place);
  return is_ignored ? nullptr : site.argument(routine.type);
}

bool conflict(Name first, Name second) {
  // These datatypes match others, and these roots go with others.
  const auto is_open = [](Name name) {
    return *name == "MPI_PACKED" || name->starts_with("MPI_2") || *name == "MPI_ROOT" || *name == "MPI_PROC_NULL";
  };
  return first != second && !is_open(first) && !is_open(second);
}

void check_arguments(Analysis& analysis) {
  for (const Body& body : analysis.graph.bodies) {
    for (const Site& site : body.sites) {
      if (site.block != none && site.is_collective()) ArgumentCheck(analysis, site).run();
    }
  }
}

}  // namespace tutti::analysis
