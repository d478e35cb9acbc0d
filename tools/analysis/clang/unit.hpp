#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Mangle.h>
#include <clang/Basic/SourceManager.h>

#include "analysis/program.hpp"

namespace tutti::analysis {

/// Names and places in one translation unit, in forms that hold across units.
class Unit {
 public:
  explicit Unit(clang::ASTContext& ast) : ast_(ast), sources_(ast.getSourceManager()), mangler_(ast) {}

  clang::ASTContext& ast() const { return ast_; }

  Location locate(clang::SourceRange range);

  /// On one line, and cut short if it is long.
  Name source_of(clang::SourceRange range) const;

  /// Such as "MPI_SUM", if the expression is all of such a macro; else null. What these expand to differs between MPIs.
  Name mpi_constant(const clang::Expr& expression) const;

  bool is_library(const clang::Decl& declaration) const { return sources_.isInSystemHeader(declaration.getLocation()); }

  Name symbol_of(const clang::FunctionDecl& function);

  /// For a field, or a variable that several functions may use.
  Name name_of(const clang::ValueDecl& variable);

  /// Adds a function to those that `next_function` gives, once, if the program defines it.
  void want(const clang::FunctionDecl& function);
  const clang::FunctionDecl* next_function();

 private:
  Name macro_at(clang::SourceLocation location) const;
  std::string place_of(const clang::Decl& declaration);

  clang::ASTContext& ast_;
  const clang::SourceManager& sources_;
  clang::ASTNameGenerator mangler_;
  llvm::DenseMap<clang::FileID, Name> files_;
  llvm::DenseMap<const clang::Decl*, Name> names_;
  llvm::DenseSet<const clang::FunctionDecl*> wanted_;
  std::vector<const clang::FunctionDecl*> waiting_;
};

/// Empty for an operator, constructor or destructor.
inline std::string_view plain_name(const clang::NamedDecl& declaration) {
  return declaration.getIdentifier() != nullptr ? std::string_view(declaration.getName()) : "";
}

}  // namespace tutti::analysis
