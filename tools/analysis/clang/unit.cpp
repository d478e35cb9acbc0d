#include "analysis/clang/unit.hpp"

#include <clang/AST/Expr.h>
#include <clang/Lex/Lexer.h>
#include <llvm/ADT/StringExtras.h>

namespace tutti::analysis {

Location Unit::locate(clang::SourceRange range) {
  const auto [file, offset] = sources_.getDecomposedLoc(sources_.getFileLoc(range.getBegin()));
  Name& path = files_[file];
  if (path == nullptr) {
    const clang::FileEntry* entry = sources_.getFileEntryForID(file);
    path = intern(entry != nullptr ? entry->tryGetRealPathName() : "");
  }
  if (path->empty()) return {path};
  const unsigned line = sources_.getLineNumber(file, offset);
  const unsigned last_line = sources_.getExpansionLineNumber(sources_.getExpansionRange(range.getEnd()).getEnd());
  return {path, line, sources_.getColumnNumber(file, offset), std::max(line, last_line)};
}

Name Unit::source_of(clang::SourceRange range) const {
  constexpr std::size_t longest = 72;
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(clang::Lexer::getSourceText(sources_.getExpansionRange(range), sources_, ast_.getLangOpts()),
                    words);
  std::string text;
  for (const llvm::StringRef word : words) {
    if (text.size() > longest) return intern(text + " ...");
    text += (text.empty() ? "" : " ") + word.str();
  }
  return intern(text);
}

Name Unit::macro_at(clang::SourceLocation location) const {
  llvm::StringRef outermost;
  for (; location.isMacroID(); location = sources_.getImmediateMacroCallerLoc(location)) {
    if (sources_.isMacroArgExpansion(location)) continue;
    const llvm::StringRef name = clang::Lexer::getImmediateMacroName(location, sources_, ast_.getLangOpts());
    if (name.startswith("MPI_") && name.upper() == name) outermost = name;
  }
  return outermost.empty() ? nullptr : intern(outermost);
}

Name Unit::mpi_constant(const clang::Expr& expression) const {
  if (!llvm::isa<clang::ParenExpr, clang::ExplicitCastExpr, clang::IntegerLiteral, clang::UnaryOperator>(expression))
    return nullptr;
  const Name name = macro_at(expression.getBeginLoc());
  return name != nullptr && name == macro_at(expression.getEndLoc()) ? name : nullptr;
}

std::string Unit::place_of(const clang::Decl& declaration) {
  const Location location = locate(declaration.getLocation());
  return '@' + *location.file + ':' + std::to_string(location.line) + ':' + std::to_string(location.column);
}

Name Unit::symbol_of(const clang::FunctionDecl& function) {
  const clang::FunctionDecl* first = function.getCanonicalDecl();
  if (const Name known = names_.lookup(first)) return known;
  std::string symbol = mangler_.getName(first);
  if (!function.isExternallyVisible() || function.isMain())
    symbol += place_of(function.isDefined() ? *function.getDefinition() : function);
  return names_[first] = intern(symbol);
}

Name Unit::name_of(const clang::ValueDecl& variable) {
  const clang::Decl* first = variable.getCanonicalDecl();
  if (const Name known = names_.lookup(first)) return known;
  const bool is_linked = llvm::isa<clang::VarDecl>(variable) && variable.hasExternalFormalLinkage();
  return names_[first] =
             intern(is_linked ? variable.getQualifiedNameAsString() : variable.getNameAsString() + place_of(*first));
}

void Unit::want(const clang::FunctionDecl& function) {
  const clang::FunctionDecl* definition = nullptr;
  if (!function.hasBody(definition) || definition->isDependentContext() || is_library(*definition)) return;
  // Of what the compiler writes, a copy changes no field's value, and the rest may call the program's own.
  const auto* constructor = llvm::dyn_cast<clang::CXXConstructorDecl>(definition);
  const bool makes_or_ends = constructor != nullptr ? !constructor->isCopyOrMoveConstructor()
                                                    : llvm::isa<clang::CXXDestructorDecl>(definition);
  if ((makes_or_ends || !definition->isDefaulted()) && wanted_.insert(definition).second)
    waiting_.push_back(definition);
}

const clang::FunctionDecl* Unit::next_function() {
  if (waiting_.empty()) return nullptr;
  const clang::FunctionDecl* function = waiting_.back();
  waiting_.pop_back();
  return function;
}

}  // namespace tutti::analysis
