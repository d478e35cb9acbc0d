#include "analysis/parse.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/ThreadPool.h>

#include <mutex>

#include "analysis/clang/commands.hpp"
#include "analysis/clang/lower.hpp"
#include "base/error.hpp"

namespace tutti::analysis {
namespace {

/// The program, as the threads that parse put it together.
struct Harvest {
  std::mutex mutex;
  Program program;
  std::set<std::pair<Name, Location>> definitions;  ///< one in a header comes up in many units
  std::size_t failures = 0;
};

class Reaper : public clang::ASTConsumer {
 public:
  explicit Reaper(Harvest& harvest) : harvest_(harvest) {}

  void HandleTranslationUnit(clang::ASTContext& ast) override {
    if (ast.getDiagnostics().hasErrorOccurred()) return;
    Unit unit(ast);
    for (const clang::Decl* declaration : ast.getTranslationUnitDecl()->decls()) visit(unit, declaration);
    while (const clang::FunctionDecl* definition = unit.next_function()) {
      const std::pair key(unit.symbol_of(*definition), unit.locate(definition->getLocation()));
      std::unique_lock lock(harvest_.mutex);
      if (!harvest_.definitions.insert(key).second) continue;
      lock.unlock();
      std::optional<Function> function = lower(unit, *definition);
      lock.lock();
      if (function) harvest_.program.functions.push_back(std::move(*function));
    }
  }

 private:
  void visit(Unit& unit, const clang::Decl* declaration) {
    if (declaration == nullptr || unit.is_library(*declaration)) return;
    if (const auto* function = llvm::dyn_cast<clang::FunctionDecl>(declaration)) {
      unit.want(*function);
      if (const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(function)) note_overriding(unit, *method);
    } else if (const auto* type = llvm::dyn_cast<clang::ClassTemplateDecl>(declaration)) {
      if (!type->isCanonicalDecl()) return;
      for (const clang::Decl* instance : type->specializations()) visit(unit, instance);
    } else if (const auto* pattern = llvm::dyn_cast<clang::FunctionTemplateDecl>(declaration)) {
      for (const clang::Decl* instance : pattern->specializations()) visit(unit, instance);
    } else if (const auto* scope = llvm::dyn_cast<clang::DeclContext>(declaration)) {
      for (const clang::Decl* member : scope->decls()) visit(unit, member);
    }
  }

  void note_overriding(Unit& unit, const clang::CXXMethodDecl& method) {
    if (method.isDependentContext()) return;
    for (const clang::CXXMethodDecl* overridden : method.overridden_methods()) {
      const Name base = unit.symbol_of(*overridden);
      const Name own = unit.symbol_of(method);
      const std::lock_guard lock(harvest_.mutex);
      harvest_.program.overriders[base].insert(own);
    }
  }

  Harvest& harvest_;
};

class Reaping : public clang::ASTFrontendAction {
 public:
  explicit Reaping(Harvest& harvest) : harvest_(harvest) {}

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler, llvm::StringRef) override {
    compiler.getDiagnosticOpts().ShowCarets = false;  // which also spares the count of errors
    return std::make_unique<Reaper>(harvest_);
  }

  Harvest& harvest_;
};

void parse_unit(const clang::tooling::CompileCommand& command, Harvest& harvest) {
  // This one has a working folder of its own.
  const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> system(llvm::vfs::createPhysicalFileSystem());
  const std::error_code lost = system->setCurrentWorkingDirectory(command.Directory);
  const auto files = llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), system);
  std::string messages = lost ? command.Directory + ": error: " + lost.message() + '\n' : "";
  llvm::raw_string_ostream stream(messages);
  clang::TextDiagnosticPrinter printer(stream, new clang::DiagnosticOptions());
  clang::tooling::ToolInvocation invocation(command.CommandLine, std::make_unique<Reaping>(harvest), files.get());
  invocation.setDiagnosticConsumer(&printer);
  if (!lost && invocation.run() && printer.getNumErrors() == 0) return;
  const std::lock_guard lock(harvest.mutex);
  ++harvest.failures;
  llvm::errs() << stream.str();
}

}  // namespace

Program parse(const Sources& sources) {
  const std::vector<clang::tooling::CompileCommand> commands = commands_for(sources);
  Harvest harvest;
  llvm::ThreadPool pool;
  for (const clang::tooling::CompileCommand& command : commands) pool.async([&] { parse_unit(command, harvest); });
  pool.wait();
  if (harvest.failures > 0) {
    throw Error(
        "cannot parse " + std::to_string(harvest.failures) + " of " + std::to_string(commands.size()) +
        " files, so nothing is checked; if they need flags, give those after --, or name compile_commands.json");
  }
  // The findings must not depend on which thread came first.
  const auto key = [](const Function& f) { return std::tie(*f.location.file, f.location.line, *f.symbol); };
  std::sort(harvest.program.functions.begin(), harvest.program.functions.end(),
            [&](const Function& a, const Function& b) { return key(a) < key(b); });
  return std::move(harvest.program);
}

}  // namespace tutti::analysis
