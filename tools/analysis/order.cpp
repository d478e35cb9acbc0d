#include <algorithm>

#include "analysis/rules.hpp"
#include "analysis/sequences.hpp"

namespace tutti::analysis {
namespace {

const std::string& name_of(const Step& step) { return *step.site->call->name; }

/// An arm that makes no call and leads back to the branch cannot differ from another.
std::vector<Sequence> telling(std::vector<Sequence> arms) {
  std::erase(arms, Sequence(1));
  return arms;
}

bool are_equal(const std::vector<Sequence>& arms) {
  return std::adjacent_find(arms.begin(), arms.end(), std::not_equal_to()) == arms.end();
}

class OrderCheck {
 public:
  explicit OrderCheck(Analysis& analysis) : analysis_(analysis) {
    std::set<const Node*> groups;
    for (const Body& body : analysis.graph.bodies) {
      for (const Site& site : body.sites) {
        if (site.block == none || !site.is_collective()) continue;
        const std::set<const Node*>& more = analysis.groups.of(*analysis.origins.of(*site.comm));
        groups.insert(more.begin(), more.end());
      }
    }
    for (const Node* group : groups) {
      if (const Variance* variance = analysis.groups.variance_in(*group)) variances_.push_back(variance);
    }
  }

  void check(const Body& body) {
    std::set<int> excused;
    for (const int block : body.flow.order) {
      branch_ = body.branches[block];
      Tracer* tracer = branch_ != nullptr && !excused.contains(block) ? tracer_for(*branch_) : nullptr;
      if (tracer == nullptr) continue;
      const std::size_t ways = body.flow.successors[block].size();
      std::vector<Sequence> arms;
      for (std::size_t which = 0; which < ways; ++which)
        arms.push_back(Tracer::Walk(*tracer, body, {}).arm(block, which, body.flow.post_dominator[block]));
      arms = telling(std::move(arms));
      if (!are_equal(arms) && !body.function->blocks[block].is_switch) {
        // A later branch on the same condition may make up for this one.
        std::vector<Sequence> longer;
        std::set<int> alike;
        for (std::size_t which = 0; which < ways; ++which) {
          Tracer::Walk walk(*tracer, body, {});
          walk.assume(block, which);
          longer.push_back(walk.arm(block, which, body.function->exit));
          alike.insert(walk.assumed_branches().begin(), walk.assumed_branches().end());
        }
        if (!alike.empty() && are_equal(longer)) {
          excused.merge(alike);
          arms = std::move(longer);
        }
      }
      compare(arms);
    }
  }

 private:
  /// It counts the communicators on which the branch varies. Null if there is none.
  Tracer* tracer_for(const Node& branch) {
    std::vector<bool> varies;
    for (const Variance* variance : variances_) varies.push_back(variance->varies(branch));
    if (std::count(varies.begin(), varies.end(), true) == 0) return nullptr;
    const auto counts = [this, &branch](const Handle& comm) {
      return analysis_.groups.varies(branch, comm) != nullptr;
    };
    return &tracers_.try_emplace(varies, analysis_.origins, counts).first->second;
  }

  void compare(const std::vector<Sequence>& arms) {
    for (std::size_t i = 1; i < arms.size(); ++i) {
      const Sequence& first = arms[i - 1];
      const Sequence& second = arms[i];
      const auto [one, other] = std::mismatch(first.begin(), first.end(), second.begin(), second.end());
      const auto step_at = [](auto item, const Sequence& arm) {
        return item != arm.end() && !item->is_way_back() ? &item->first : nullptr;
      };
      const Step* own = step_at(one, first);
      const Step* counterpart = step_at(other, second);
      if (own != nullptr || counterpart != nullptr) {
        const bool repeats = (own != nullptr ? first : second).back().is_way_back();
        return report_order(own != nullptr ? *own : *counterpart, own != nullptr ? counterpart : nullptr, repeats);
      }
      for (auto a = first.begin(), b = second.begin(); a != one; ++a, ++b) {
        compare_argument(Rule::root, "root", &Step::root, a->first, b->first);
        compare_argument(Rule::op, "operator", &Step::op, a->first, b->first);
        compare_argument(Rule::datatype, "datatype", &Step::type, a->first, b->first);
      }
    }
  }

  void compare_argument(Rule rule, const std::string& what, Name Step::*which, const Step& one, const Step& other) {
    if (one.*which == nullptr || other.*which == nullptr || !conflict(one.*which, other.*which)) return;
    report(rule, one, &other,
           "the " + what + " of " + name_of(one) + " may be " + *(one.*which) + " on some ranks and " +
               *(other.*which) + " on others");
  }

  void report_order(const Step& step, const Step* other, bool repeats) {
    const std::string& name = name_of(step);
    if (other == nullptr) {
      report(Rule::order, step, other,
             repeats ? "ranks may call " + name + " different numbers of times" : "only some ranks may call " + name);
    } else if (matching_name(name) != matching_name(name_of(*other))) {
      report(Rule::order, step, other, "some ranks may call " + name + " while others call " + name_of(*other));
    } else if (step.comm->origins != other->comm->origins) {
      report(Rule::order, step, other, "ranks may call " + name + " on different communicators");
    } else {
      report(Rule::order, step, other, "ranks may call " + name + " under different conditions");
    }
  }

  void report(Rule rule, const Step& step, const Step* other, const std::string& message) {
    Finding finding{rule, step.site->call->location, message + ", depending on " + quoted(branch_->text)};
    finding.cause = {branch_->location, quoted(branch_->text) + " may differ between ranks"};
    finding.calls = {step.entry->call->location};
    if (step.entry != step.site)
      finding.notes.push_back(
          {step.entry->call->location, "it is reached by this call of " + quoted(step.entry->call->name)});
    if (other != nullptr) {
      finding.notes.push_back({other->entry->call->location, "the other ranks get to " + name_of(*other) + " here"});
      finding.calls.push_back(other->site->call->location);
    }
    explain_variance(finding, *analysis_.groups.varies(*branch_, *step.comm), *branch_);
    analysis_.findings.add(std::move(finding));
  }

  Analysis& analysis_;
  std::vector<const Variance*> variances_;
  std::map<std::vector<bool>, Tracer> tracers_;
  const Node* branch_ = nullptr;
};

}  // namespace

void check_order(Analysis& analysis) {
  OrderCheck check(analysis);
  for (const Body& body : analysis.graph.bodies) {
    if (body.has_collectives) check.check(body);
  }
}

}  // namespace tutti::analysis
