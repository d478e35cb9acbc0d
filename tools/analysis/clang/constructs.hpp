#pragma once

#include <clang/AST/StmtOpenMP.h>

#include "analysis/clang/unit.hpp"

namespace tutti::analysis {

/// The OpenMP constructs of one function.
class Constructs {
 public:
  /// Appends them to `list`.
  Constructs(Unit& unit, const clang::Stmt& body, std::vector<Construct>& list);

  /// The innermost one that a statement is in, or that a directive makes; else `none`.
  int around(const clang::Stmt* statement) const;

 private:
  void visit(const clang::Stmt* statement, int outer);
  int add(const clang::OMPExecutableDirective& directive, int outer);

  Unit& unit_;
  std::vector<Construct>& list_;
  llvm::DenseMap<const clang::Stmt*, int> innermost_;
};

}  // namespace tutti::analysis
