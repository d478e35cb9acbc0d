#pragma once

#include <clang/AST/ExprCXX.h>

#include "analysis/clang/unit.hpp"

namespace tutti::analysis {

enum class Depth : char { value, contents };

inline constexpr std::array both_depths = {Depth::value, Depth::contents};

/// A call of a method, which may be written as an operator.
struct MethodCall {
  const clang::CXXMethodDecl* method = nullptr;  ///< null for any other call
  const clang::Expr* object = nullptr;
  std::vector<const clang::Expr*> arguments;  ///< without the object
};

MethodCall take_apart(const clang::CallExpr& call);

/// Turns one function's expressions into terms. Their side effects are instructions of their own, which come first.
class Terms {
 public:
  Terms(Unit& unit, const clang::FunctionDecl& declaration, Function& function)
      : unit_(unit), declaration_(declaration), function_(function) {}

  Slot slot(const clang::Expr* expression, Depth depth);
  Term term(const clang::Expr* expression, Depth depth = Depth::value) { return slot(expression, depth).term; }

  /// Of a variable or field.
  Slot variable(const clang::ValueDecl& declaration, Depth depth);

  /// The cell by which a lambda sees a variable of the function around it.
  Slot captured(const clang::VarDecl& declaration, Depth depth);

  /// The object of a method call.
  Slot object(const MethodCall& call, Depth depth);

  /// Whether the call is all in its term, as is one that reaches into a container of the standard library.
  bool is_view(const clang::CallExpr& call) const;

  /// The call's place in the function's list, which gets one for it if need be.
  int number_of(const clang::Expr& call);

 private:
  Slot reference(const clang::DeclRefExpr& expression, Depth depth);
  Slot member(const clang::MemberExpr& expression, Depth depth);
  Slot unary(const clang::UnaryOperator& expression, Depth depth);
  Slot binary(const clang::BinaryOperator& expression, Depth depth);
  Slot call(const clang::CallExpr& expression, Depth depth);
  Slot construction(const clang::CXXConstructExpr& expression, Depth depth);
  Slot anything_else(const clang::Expr& expression, Depth depth);

  Unit& unit_;
  const clang::FunctionDecl& declaration_;
  Function& function_;
  llvm::DenseMap<const clang::Decl*, Name> locals_;
  llvm::DenseMap<const clang::Expr*, int> calls_;
};

inline Term constant_term(std::string_view text) { return {Term::Kind::constant, intern(text)}; }

inline Term operation_term(std::string_view text, std::vector<Term> operands) {
  return {Term::Kind::operation, intern(text), std::move(operands)};
}

inline Slot whole_cell(Name variable, Cell::Scope scope, Depth depth) {
  const Cell cell{variable, scope, depth == Depth::contents};
  return {{.kind = Term::Kind::cell, .cell = cell}, cell};
}

}  // namespace tutti::analysis
