#include "analysis/clang/terms.hpp"

#include <llvm/ADT/StringExtras.h>

namespace tutti::analysis {
namespace {

using llvm::dyn_cast;
using llvm::isa;

/// What a function of the standard library gives of its object or first argument.
enum class View : char { nothing, itself, element, pointer, size, step, comparison };

/// Where an iterator is depends on its container's size, not on the elements.
View view_of_iterator(const clang::FunctionDecl& function) {
  const auto* method = dyn_cast<clang::CXXMethodDecl>(&function);
  if (!function.isOverloadedOperator() || (method == nullptr && function.getNumParams() == 0)) return View::nothing;
  const clang::CXXRecordDecl* type =
      method != nullptr ? method->getParent()
                        : function.getParamDecl(0)->getType().getNonReferenceType()->getAsCXXRecordDecl();
  if (type == nullptr || plain_name(*type).find("iterator") == std::string_view::npos) return View::nothing;
  const clang::OverloadedOperatorKind op = function.getOverloadedOperator();
  if (op == clang::OO_PlusPlus || op == clang::OO_MinusMinus) return View::step;
  return function.getReturnType()->isArithmeticType() ? View::comparison : View::nothing;
}

View view_by(const clang::FunctionDecl& function) {
  if (const View view = view_of_iterator(function); view != View::nothing) return view;
  if (!isa<clang::CXXMethodDecl>(function)) {
    const bool is_cast = function.isInStdNamespace() && function.getNumParams() == 1 &&
                         (plain_name(function) == "move" || plain_name(function) == "forward");
    return is_cast ? View::itself : View::nothing;
  }
  using enum View;
  static const std::map<std::string, View> views = {
      {"operator[]", element}, {"at", element},     {"front", element}, {"back", element},
      {"operator*", element},  {"data", pointer},   {"c_str", pointer}, {"begin", pointer},
      {"end", pointer},        {"cbegin", pointer}, {"cend", pointer},  {"operator->", pointer},
      {"get", pointer},        {"size", size},      {"length", size},   {"empty", size}};
  const auto found = views.find(function.getNameAsString());
  return found != views.end() ? found->second : nothing;
}

Slot part_of(Slot whole, std::vector<Term> selectors) {
  selectors.insert(selectors.begin(), std::move(whole.term));
  return {{Term::Kind::element, nullptr, std::move(selectors)}, whole.place, false};
}

/// Ranks have other addresses, but no decision follows from that.
Slot address() { return {constant_term("address")}; }

/// Comparisons come out as `==` and `<`, so that opposite ones have a part in common.
Term binary_term(clang::BinaryOperatorKind op, Term left, Term right) {
  const bool is_negated = op == clang::BO_NE || op == clang::BO_GE || op == clang::BO_LE;
  if (is_negated) op = clang::BinaryOperator::negateComparisonOp(op);
  if (op == clang::BO_GT) std::swap(left, right);
  Term made = operation_term(op == clang::BO_GT ? "<" : clang::BinaryOperator::getOpcodeStr(op), {});
  made.operands.push_back(std::move(left));
  made.operands.push_back(std::move(right));
  return is_negated ? operation_term("!", {std::move(made)}) : made;
}

/// What a node that changes no value stands around, or null.
const clang::Expr* inside(const clang::Expr& outer) {
  if (const auto* e = dyn_cast<clang::ParenExpr>(&outer)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::CastExpr>(&outer)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::FullExpr>(&outer)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::MaterializeTemporaryExpr>(&outer)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::CXXBindTemporaryExpr>(&outer)) return e->getSubExpr();
  if (const auto* e = dyn_cast<clang::CXXDefaultArgExpr>(&outer)) return e->getExpr();
  if (const auto* e = dyn_cast<clang::CXXDefaultInitExpr>(&outer)) return e->getExpr();
  if (const auto* e = dyn_cast<clang::OpaqueValueExpr>(&outer)) return e->getSourceExpr();
  if (const auto* e = dyn_cast<clang::SubstNonTypeTemplateParmExpr>(&outer)) return e->getReplacement();
  if (const auto* e = dyn_cast<clang::StmtExpr>(&outer))
    return llvm::dyn_cast_or_null<clang::Expr>(e->getSubStmt()->body_back());
  return nullptr;
}

/// `i` in `a[i]`, or null.
const clang::Expr* subscript_of(const clang::Expr& expression) {
  const clang::Expr* bare = expression.IgnoreParenImpCasts();
  if (const auto* e = dyn_cast<clang::ArraySubscriptExpr>(bare)) return e->getIdx();
  const auto* call = dyn_cast<clang::CXXOperatorCallExpr>(bare);
  return call != nullptr && call->getOperator() == clang::OO_Subscript ? call->getArg(1) : nullptr;
}

}  // namespace

MethodCall take_apart(const clang::CallExpr& call) {
  MethodCall parts{.arguments = {call.arg_begin(), call.arg_end()}};
  const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(call.getDirectCallee());
  if (method == nullptr || method->isStatic()) return parts;
  parts.method = method;
  if (const auto* named = dyn_cast<clang::CXXMemberCallExpr>(&call)) {
    parts.object = named->getImplicitObjectArgument();
  } else if (!parts.arguments.empty()) {
    parts.object = parts.arguments.front();
    parts.arguments.erase(parts.arguments.begin());
  }
  return parts;
}

Slot Terms::slot(const clang::Expr* expression, Depth depth) {
  if (expression == nullptr) return {constant_term("undefined")};
  if (const Name name = unit_.mpi_constant(*expression)) return {constant_term(*name)};
  const auto* cast = dyn_cast<clang::CastExpr>(expression);
  if (cast != nullptr && cast->getCastKind() == clang::CK_ArrayToPointerDecay && depth == Depth::value)
    return address();
  if (const clang::Expr* inner = inside(*expression)) return slot(inner, depth);

  if (const auto* e = dyn_cast<clang::DeclRefExpr>(expression)) return reference(*e, depth);
  if (const auto* e = dyn_cast<clang::MemberExpr>(expression)) return member(*e, depth);
  if (const auto* e = dyn_cast<clang::UnaryOperator>(expression)) return unary(*e, depth);
  if (const auto* e = dyn_cast<clang::BinaryOperator>(expression)) return binary(*e, depth);
  if (const auto* e = dyn_cast<clang::CallExpr>(expression)) return call(*e, depth);
  if (const auto* e = dyn_cast<clang::CXXConstructExpr>(expression)) return construction(*e, depth);
  if (const auto* e = dyn_cast<clang::ArraySubscriptExpr>(expression))
    return part_of(slot(e->getBase(), Depth::contents), {term(e->getIdx())});
  if (const auto* e = dyn_cast<clang::BinaryConditionalOperator>(expression))
    return {operation_term("?:", {term(e->getCommon(), depth), term(e->getFalseExpr(), depth)})};
  if (const auto* e = dyn_cast<clang::ConditionalOperator>(expression)) {
    const clang::SourceRange range = e->getCond()->getSourceRange();
    return {{.kind = Term::Kind::choice,
             .text = unit_.source_of(range),
             .operands = {term(e->getCond()), term(e->getTrueExpr(), depth), term(e->getFalseExpr(), depth)},
             .location = unit_.locate(range)}};
  }
  return anything_else(*expression, depth);
}

Slot Terms::anything_else(const clang::Expr& expression, Depth depth) {
  if (isa<clang::CXXNewExpr, clang::CXXThisExpr, clang::LambdaExpr>(expression)) return address();
  if (isa<clang::CXXNullPtrLiteralExpr, clang::GNUNullExpr>(expression)) return {constant_term("0")};
  clang::Expr::EvalResult number;
  if (!expression.isValueDependent() && expression.getType()->isIntegralOrEnumerationType() &&
      expression.EvaluateAsInt(number, unit_.ast()))
    return {constant_term(llvm::toString(number.Val.getInt(), 10))};
  // The elements of a list are its contents.
  const bool is_array = expression.getType()->isArrayType();
  if (is_array && depth == Depth::value) return address();
  std::vector<Term> parts;
  for (const clang::Stmt* child : expression.children()) {
    const auto* part = llvm::dyn_cast_or_null<clang::Expr>(child);
    if (part == nullptr) continue;
    Term made = term(part, is_array && !part->getType()->isArrayType() ? Depth::value : depth);
    if (made.kind != Term::Kind::constant || parts.empty()) parts.push_back(std::move(made));
  }
  if (parts.empty()) return {constant_term(expression.getStmtClassName())};
  const auto* list = dyn_cast<clang::InitListExpr>(&expression);
  return {list != nullptr && list->getNumInits() == 1 ? std::move(parts.front())
                                                      : operation_term("list", std::move(parts))};
}

Slot Terms::captured(const clang::VarDecl& declaration, Depth depth) {
  return whole_cell(unit_.name_of(declaration), Cell::Scope::field, depth);
}

Slot Terms::variable(const clang::ValueDecl& declaration, Depth depth) {
  const auto* plain = dyn_cast<clang::VarDecl>(&declaration);
  if (plain == nullptr) return whole_cell(unit_.name_of(declaration), Cell::Scope::field, depth);
  if (plain->hasGlobalStorage()) {
    Slot global = whole_cell(unit_.name_of(declaration), Cell::Scope::global, depth);
    const clang::Expr* initializer = plain->getAnyInitializer();
    if (initializer == nullptr || depth == Depth::contents || !plain->getType()->isScalarType()) return global;
    const clang::Expr* bare = initializer->IgnoreImpCasts();
    const Name handle = unit_.mpi_constant(*bare);
    if (handle == nullptr && !isa<clang::IntegerLiteral>(bare)) return global;
    Term first = term(bare);
    if (plain->getType().isConstQualified()) return {std::move(first)};
    function_.initial_values.emplace(*global.place, first.text);
    return global;
  }
  const clang::DeclContext* owner = plain->getDeclContext();
  while (isa<clang::CapturedDecl>(owner)) owner = owner->getParent();  // an OpenMP region
  if (owner != &declaration_) return captured(*plain, depth);
  Name& name = locals_[plain];
  if (name == nullptr) name = intern(std::to_string(locals_.size()));
  return whole_cell(name, Cell::Scope::local, depth);
}

Slot Terms::reference(const clang::DeclRefExpr& expression, Depth depth) {
  const clang::ValueDecl* declaration = expression.getDecl();
  if (isa<clang::VarDecl>(declaration)) return variable(*declaration, depth);
  if (const auto* binding = dyn_cast<clang::BindingDecl>(declaration))
    return part_of(variable(*binding->getDecomposedDecl(), depth), {});
  return anything_else(expression, depth);
}

Slot Terms::member(const clang::MemberExpr& expression, Depth depth) {
  const clang::ValueDecl* declaration = expression.getMemberDecl();
  if (!isa<clang::FieldDecl, clang::VarDecl>(declaration)) return {constant_term("member")};
  // Such as `first` of a pair, which has no one meaning throughout a program.
  if (unit_.is_library(*declaration))
    return part_of(slot(expression.getBase(), expression.isArrow() ? Depth::contents : depth), {});
  const clang::Expr* index = subscript_of(*expression.getBase());
  return index != nullptr ? part_of(variable(*declaration, depth), {term(index)}) : variable(*declaration, depth);
}

Slot Terms::unary(const clang::UnaryOperator& expression, Depth depth) {
  const clang::Expr* operand = expression.getSubExpr();
  switch (expression.getOpcode()) {
    case clang::UO_AddrOf:
      if (depth == Depth::value) return address();
      return slot(operand, operand->getType()->isArrayType() ? Depth::contents : Depth::value);
    case clang::UO_Deref:
      return slot(operand, Depth::contents);
    case clang::UO_LNot:
      return {operation_term("!", {term(operand)})};
    case clang::UO_Minus:
    case clang::UO_Not:
      return anything_else(expression, depth);
    default:
      return slot(operand, depth);
  }
}

Slot Terms::binary(const clang::BinaryOperator& expression, Depth depth) {
  const clang::Expr* left = expression.getLHS();
  const clang::Expr* right = expression.getRHS();
  if (expression.isAssignmentOp()) return slot(left, depth);
  if (expression.isCommaOp()) return slot(right, depth);
  if (depth == Depth::value) return {binary_term(expression.getOpcode(), term(left), term(right))};
  if (!expression.getType()->isPointerType()) return {constant_term("undefined")};
  if (!left->getType()->isPointerType()) std::swap(left, right);
  return part_of(slot(left, depth), {term(right)});
}

Slot Terms::object(const MethodCall& call, Depth depth) {
  const bool is_pointer = call.object != nullptr && call.object->getType()->isPointerType();
  return slot(call.object, is_pointer ? Depth::contents : depth);
}

bool Terms::is_view(const clang::CallExpr& call) const {
  const clang::FunctionDecl* callee = call.getDirectCallee();
  return callee != nullptr && unit_.is_library(*callee) && view_by(*callee) != View::nothing;
}

int Terms::number_of(const clang::Expr& call) {
  const auto [entry, is_new] = calls_.try_emplace(&call, function_.calls.size());
  if (is_new) function_.calls.emplace_back();
  return entry->second;
}

Slot Terms::call(const clang::CallExpr& expression, Depth depth) {
  const MethodCall parts = take_apart(expression);
  switch (is_view(expression) ? view_by(*expression.getDirectCallee()) : View::nothing) {
    case View::itself:
      return slot(parts.arguments.front(), depth);
    case View::element: {
      std::vector<Term> selectors;
      for (const clang::Expr* argument : parts.arguments) selectors.push_back(term(argument));
      return part_of(object(parts, Depth::contents), std::move(selectors));
    }
    case View::pointer:
      return depth == Depth::contents ? object(parts, depth) : Slot{object(parts, depth).term};
    case View::size:
      return {operation_term("size", {object(parts, Depth::value).term})};
    case View::step:
      return parts.object != nullptr ? object(parts, depth) : slot(parts.arguments.front(), depth);
    case View::comparison: {
      std::vector<Term> places;
      if (parts.object != nullptr) places.push_back(term(parts.object));
      for (const clang::Expr* argument : parts.arguments) places.push_back(term(argument));
      return {operation_term("distance", std::move(places))};
    }
    case View::nothing:
      break;
  }
  return {
      {.kind = Term::Kind::result, .cell = {.is_contents = depth == Depth::contents}, .call = number_of(expression)}};
}

/// The first argument of a container's constructor gives its size.
Slot Terms::construction(const clang::CXXConstructExpr& expression, Depth depth) {
  const clang::CXXConstructorDecl& constructor = *expression.getConstructor();
  if (expression.getNumArgs() == 0 || !unit_.is_library(constructor)) return {constant_term("object")};
  if (constructor.isCopyOrMoveConstructor() || depth == Depth::value) return {term(expression.getArg(0), depth)};
  std::vector<Term> parts;
  for (const clang::Expr* argument : expression.arguments()) {
    parts.push_back(term(argument, Depth::contents));
    if (argument != expression.getArg(0)) parts.push_back(term(argument));
  }
  return {operation_term("object", std::move(parts))};
}

}  // namespace tutti::analysis
