#include "analysis/clang/constructs.hpp"

namespace tutti::analysis {
namespace {

/// Whether the directive has the clause, with an expression that is known to equal `value`.
template <class Clause>
bool has_clause(const clang::OMPExecutableDirective& directive, clang::Expr* (Clause::*expression)() const, int value,
                const clang::ASTContext& ast) {
  return llvm::any_of(directive.getClausesOfKind<Clause>(), [&](const Clause* clause) {
    clang::Expr::EvalResult number;
    return (clause->*expression)()->EvaluateAsInt(number, ast) && number.Val.getInt() == value;
  });
}

/// Without the parallel region that a combined directive also opens.
Construct::Kind kind_of(const clang::OMPExecutableDirective& directive) {
  using enum Construct::Kind;
  using namespace llvm::omp;
  switch (directive.getDirectiveKind()) {
    case OMPD_single:
      return single;
    case OMPD_master:
    case OMPD_masked:
    case OMPD_parallel_master:
      return master;
    case OMPD_sections:
    case OMPD_parallel_sections:
      return sections;
    case OMPD_section:
      return section;
    case OMPD_task:
      // Dependences are taken to put tasks in order.
      return directive.hasClausesOfKind<clang::OMPDependClause>() ? other : task;
    case OMPD_taskwait:
    case OMPD_taskgroup:
      return task_wait;
    case OMPD_ordered:
      return ordered;
    default:
      return clang::isOpenMPTaskLoopDirective(directive.getDirectiveKind()) ? task_loop : other;
  }
}

}  // namespace

Constructs::Constructs(Unit& unit, const clang::Stmt& body, std::vector<Construct>& list) : unit_(unit), list_(list) {
  if (unit.ast().getLangOpts().OpenMP != 0) visit(&body, none);
}

int Constructs::around(const clang::Stmt* statement) const {
  const auto found = innermost_.find(statement);
  return found != innermost_.end() ? found->second : none;
}

void Constructs::visit(const clang::Stmt* statement, int outer) {
  if (statement == nullptr) return;
  const auto* directive = llvm::dyn_cast<clang::OMPExecutableDirective>(statement);
  if (directive != nullptr) outer = add(*directive, outer);
  if (outer != none) innermost_[statement] = outer;
  if (directive != nullptr) {
    if (!directive->isStandaloneDirective()) visit(directive->getRawStmt(), outer);
  } else if (!llvm::isa<clang::LambdaExpr>(statement)) {
    for (const clang::Stmt* child : statement->children()) visit(child, outer);
  }
}

int Constructs::add(const clang::OMPExecutableDirective& directive, int outer) {
  const llvm::omp::Directive which = directive.getDirectiveKind();
  const auto append = [&](Construct::Kind kind, bool ends_in_barrier) {
    list_.push_back({kind, outer, ends_in_barrier, intern("omp " + llvm::omp::getOpenMPDirectiveName(which).str()),
                     unit_.locate(directive.getBeginLoc())});
    return outer = static_cast<int>(list_.size()) - 1;
  };
  const bool is_serial = has_clause(directive, &clang::OMPIfClause::getCondition, 0, unit_.ast()) ||
                         has_clause(directive, &clang::OMPNumThreadsClause::getNumThreads, 1, unit_.ast());
  if (is_serial) return append(Construct::Kind::other, false);
  const bool is_parallel = clang::isOpenMPParallelDirective(which);
  if (is_parallel) append(Construct::Kind::parallel, true);
  const bool shares_work = clang::isOpenMPWorksharingDirective(which) && which != llvm::omp::OMPD_section;
  return append(kind_of(directive), is_parallel || which == llvm::omp::OMPD_barrier ||
                                        (shares_work && !directive.hasClausesOfKind<clang::OMPNowaitClause>()));
}

}  // namespace tutti::analysis
