#include "analysis/clang/lower.hpp"

#include <clang/Analysis/CFG.h>

#include "analysis/clang/constructs.hpp"
#include "analysis/clang/terms.hpp"
#include "analysis/routines.hpp"

namespace tutti::analysis {
namespace {

using llvm::dyn_cast;
using Arguments = llvm::ArrayRef<const clang::Expr*>;

bool is_handle(clang::QualType type) {
  type = type.getNonReferenceType();
  for (const auto* alias = type->getAs<clang::TypedefType>(); alias != nullptr;
       alias = alias->desugar()->getAs<clang::TypedefType>()) {
    const std::string_view name = plain_name(*alias->getDecl());
    if (name == "MPI_Comm" || name == "MPI_Win" || name == "MPI_File" || name == "MPI_Op" || name == "MPI_Datatype")
      return true;
  }
  return false;
}

/// Whether a callee may change that part of an argument, as far as the type of its parameter tells.
bool is_writable(clang::QualType parameter, Depth depth) {
  const clang::QualType bare = parameter.getNonReferenceType();
  if (depth == Depth::contents && bare->isPointerType()) return !bare->getPointeeType().isConstQualified();
  return parameter->isLValueReferenceType() && !bare.isConstQualified();
}

/// The library's functions that take any number of arguments only read them, save those that scan.
bool only_reads_pack(const clang::FunctionDecl& callee) {
  const clang::FunctionTemplateDecl* pattern = callee.getPrimaryTemplate();
  const bool has_pack =
      callee.isVariadic() || (pattern != nullptr && pattern->getTemplateParameters()->hasParameterPack());
  return has_pack && !plain_name(callee).ends_with("scanf");
}

bool only_reads_object(const clang::CXXMethodDecl& method) {
  static const std::set<std::string_view> searches = {"find",        "lower_bound", "upper_bound",
                                                      "equal_range", "rbegin",      "rend"};
  return method.isConst() || searches.contains(plain_name(method));
}

/// The constructor that `std::make_unique` or `std::make_shared` calls with so many arguments, or null.
const clang::CXXConstructorDecl* constructor_behind(const clang::FunctionDecl& callee, std::size_t arguments) {
  const clang::TemplateArgumentList* types = callee.getTemplateSpecializationArgs();
  if ((plain_name(callee) != "make_unique" && plain_name(callee) != "make_shared") || types == nullptr ||
      types->size() == 0 || types->get(0).getKind() != clang::TemplateArgument::Type)
    return nullptr;
  const clang::CXXRecordDecl* type = types->get(0).getAsType()->getAsCXXRecordDecl();
  if (type == nullptr) return nullptr;
  const auto found = std::find_if(type->ctor_begin(), type->ctor_end(), [&](const clang::CXXConstructorDecl* each) {
    return each->isUsed() && !each->isCopyOrMoveConstructor() && each->getMinRequiredArguments() <= arguments &&
           arguments <= each->getNumParams();
  });
  return found != type->ctor_end() ? *found : nullptr;
}

const clang::CXXDestructorDecl* destructor_of(clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return record != nullptr ? record->getDestructor() : nullptr;
}

class Lowering {
 public:
  Lowering(Unit& unit, const clang::FunctionDecl& definition)
      : unit_(unit),
        definition_(definition),
        terms_(unit, definition, function_),
        constructs_(unit, *definition.getBody(), function_.constructs) {}

  Function run(const clang::CFG& graph) {
    function_.symbol = unit_.symbol_of(definition_);
    function_.location = unit_.locate(definition_.getLocation());
    for (const clang::ParmVarDecl* parameter : definition_.parameters())
      function_.parameters.push_back(
          {terms_.variable(*parameter, Depth::value).place->variable, is_handle(parameter->getType())});
    function_.entry = static_cast<int>(graph.getEntry().getBlockID());
    function_.exit = static_cast<int>(graph.getExit().getBlockID());
    function_.blocks.resize(graph.getNumBlockIDs());
    for (const clang::CFGBlock* block : graph) {
      block_ = &function_.blocks[block->getBlockID()];
      for (const clang::CFGElement& element : *block) add(element);
      end(*block);
    }
    return std::move(function_);
  }

 private:
  void end(const clang::CFGBlock& block) {
    block_->stops |= block.hasNoReturnElement();
    block_->is_switch = llvm::isa_and_nonnull<clang::SwitchStmt>(block.getTerminatorStmt());
    for (const clang::CFGBlock* next : block.succs()) {
      if (next != nullptr) block_->successors.push_back(static_cast<int>(next->getBlockID()));
    }
    const clang::Expr* condition = block_->successors.size() > 1 ? block.getLastCondition() : nullptr;
    if (condition == nullptr) return;
    const auto* range_loop = llvm::dyn_cast_or_null<clang::CXXForRangeStmt>(block.getTerminatorStmt());
    const clang::SourceRange range = (range_loop != nullptr ? range_loop->getRangeInit() : condition)->getSourceRange();
    block_->condition = {terms_.term(condition), unit_.source_of(range), unit_.locate(range)};
  }

  void add(const clang::CFGElement& element) {
    if (const auto statement = element.getAs<clang::CFGStmt>()) {
      current_ = statement->getStmt();
      add(*current_);
    } else if (const auto initializer = element.getAs<clang::CFGInitializer>()) {
      const clang::CXXCtorInitializer& member = *initializer->getInitializer();
      current_ = member.getInit();
      if (member.getMember() != nullptr) initialize(*member.getMember(), member.getInit());
    } else if (const auto local = element.getAs<clang::CFGAutomaticObjDtor>()) {
      destroy(local->getDestructorDecl(unit_.ast()), local->getTriggerStmt(), false);
    } else if (const auto deletion = element.getAs<clang::CFGDeleteDtor>()) {
      destroy(deletion->getDestructorDecl(unit_.ast()), deletion->getDeleteExpr(), true);
    } else if (const auto field = element.getAs<clang::CFGMemberDtor>()) {
      destroy(destructor_of(field->getFieldDecl()->getType()), definition_.getBody(), false);
    } else if (const auto base = element.getAs<clang::CFGBaseDtor>()) {
      destroy(destructor_of(base->getBaseSpecifier()->getType()), definition_.getBody(), false);
    }
  }

  void add(const clang::Stmt& statement) {
    if (const auto* declarations = dyn_cast<clang::DeclStmt>(&statement)) {
      for (const clang::Decl* declaration : declarations->decls()) {
        const auto* variable = dyn_cast<clang::VarDecl>(declaration);
        if (variable == nullptr || (variable->hasGlobalStorage() && variable->hasConstantInitialization())) continue;
        if (variable->hasLocalStorage() || unit_.ast().getLangOpts().CPlusPlus)
          initialize(*variable, variable->getInit());
      }
    } else if (const auto* binary = dyn_cast<clang::BinaryOperator>(&statement)) {
      if (binary->getOpcode() == clang::BO_Assign) copy(binary->getLHS(), binary->getRHS());
      if (binary->isCompoundAssignmentOp())
        update(binary->getLHS(), binary->getOpcodeStr(), terms_.term(binary->getRHS()));
    } else if (const auto* unary = dyn_cast<clang::UnaryOperator>(&statement)) {
      if (unary->isIncrementDecrementOp()) update(unary->getSubExpr(), "step", constant_term("1"));
    } else if (const auto* leaving = dyn_cast<clang::ReturnStmt>(&statement)) {
      for (const Depth depth : both_depths)
        assign(whole_cell(returned_variable(), Cell::Scope::local, depth), terms_.term(leaving->getRetValue(), depth));
    } else if (const auto* call = dyn_cast<clang::CallExpr>(&statement)) {
      add_call(*call);
    } else if (const auto* construction = dyn_cast<clang::CXXConstructExpr>(&statement)) {
      const Arguments arguments(construction->getArgs(), construction->getNumArgs());
      if (!unit_.is_library(*construction->getConstructor()))
        invoke(describe(construction->getConstructor(), arguments));
    } else if (const auto* inherited = dyn_cast<clang::CXXInheritedCtorInitExpr>(&statement)) {
      Call forwarded = describe(inherited->getConstructor(), {});
      for (const clang::ParmVarDecl* parameter : definition_.parameters()) {
        for (const Depth depth : both_depths) forwarded.slots.push_back(terms_.variable(*parameter, depth));
      }
      invoke(std::move(forwarded));
    } else if (const auto* list = dyn_cast<clang::InitListExpr>(&statement)) {
      initialize_fields(*list);
    } else if (const auto* lambda = dyn_cast<clang::LambdaExpr>(&statement)) {
      capture(*lambda);
    } else if (llvm::isa<clang::OMPExecutableDirective>(statement)) {
      if (constructs_.around(&statement) != none)
        block_->instructions.emplace_back(Ending{constructs_.around(&statement)});
    } else if (llvm::isa<clang::CXXThrowExpr>(statement)) {
      block_->stops = true;
    }
  }

  void assign(Slot target, Term value) {
    if (!target.place) return;
    const Location location =
        target.place->scope == Cell::Scope::local ? Location{} : unit_.locate(current_->getSourceRange());
    block_->instructions.emplace_back(Assignment{std::move(target), std::move(value), location});
  }

  static bool has_contents(clang::QualType type) { return !type.getNonReferenceType()->isArithmeticType(); }

  void initialize(const clang::ValueDecl& variable, const clang::Expr* value) {
    for (const Depth depth : both_depths) {
      if (depth == Depth::value || has_contents(variable.getType()))
        assign(terms_.variable(variable, depth), terms_.term(value, depth));
    }
  }

  void initialize_fields(const clang::InitListExpr& list) {
    const clang::RecordDecl* record = list.getType()->getAsRecordDecl();
    if (record == nullptr || record->isUnion() || unit_.is_library(*record)) return;
    const auto* with_bases = dyn_cast<clang::CXXRecordDecl>(record);
    unsigned at = with_bases != nullptr ? with_bases->getNumBases() : 0;
    for (const clang::FieldDecl* field : record->fields()) {
      if (!field->isUnnamedBitfield() && at < list.getNumInits()) initialize(*field, list.getInit(at++));
    }
  }

  void copy(const clang::Expr* target, const clang::Expr* value) {
    Slot own = terms_.slot(target, Depth::value);
    Slot contents = terms_.slot(target, Depth::contents);
    // Behind a pointer both are one cell.
    contents.is_whole &= contents.place != own.place;
    assign(std::move(own), terms_.term(value));
    if (has_contents(target->getType())) assign(std::move(contents), terms_.term(value, Depth::contents));
  }

  void update(const clang::Expr* target, std::string_view how, Term by) {
    assign(terms_.slot(target, Depth::value), operation_term(how, {terms_.term(target), std::move(by)}));
  }

  void capture(const clang::LambdaExpr& lambda) {
    unit_.want(*lambda.getCallOperator());
    for (const clang::LambdaCapture& capture : lambda.captures()) {
      if (!capture.capturesVariable()) continue;
      const clang::VarDecl& variable = *capture.getCapturedVar();
      for (const Depth depth : both_depths) {
        assign(terms_.captured(variable, depth), variable.isInitCapture() ? terms_.term(variable.getInit(), depth)
                                                                          : terms_.variable(variable, depth).term);
      }
    }
  }

  Call describe(const clang::FunctionDecl* callee, Arguments arguments) {
    Call call{.name = intern(callee != nullptr ? callee->getNameAsString() : ""),
              .location = unit_.locate(current_->getSourceRange()),
              .construct = constructs_.around(current_)};
    const bool is_library = callee == nullptr || unit_.is_library(*callee);
    if (!is_library) {
      call.symbol = unit_.symbol_of(*callee);
      unit_.want(*callee);
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const bool is_named = callee != nullptr && i < callee->getNumParams();
      const clang::QualType type = is_named ? callee->getParamDecl(i)->getType() : arguments[i]->getType();
      const bool is_read =
          is_library && callee != nullptr && only_reads_pack(*callee) && (i > 0 || !callee->isVariadic());
      for (const Depth depth : both_depths) {
        Slot& slot = call.slots.emplace_back(terms_.slot(arguments[i], depth));
        if (is_read || !is_writable(type, depth)) slot.place.reset();
      }
    }
    return call;
  }

  void invoke(Call call, int number = none) {
    if (number == none) {
      number = static_cast<int>(function_.calls.size());
      function_.calls.emplace_back();
    }
    function_.calls[number] = std::move(call);
    block_->instructions.emplace_back(Invocation{number});
  }

  void destroy(const clang::CXXDestructorDecl* destructor, const clang::Stmt* trigger, bool may_be_derived) {
    if (destructor == nullptr || trigger == nullptr || unit_.is_library(*destructor)) return;
    current_ = trigger;
    Call call = describe(destructor, {});
    call.location = unit_.locate(trigger->getEndLoc());
    call.is_virtual = may_be_derived && destructor->isVirtual();
    invoke(std::move(call));
  }

  /// The methods of the library's containers that move values in a known way.
  bool add_container_call(const MethodCall& parts) {
    const std::string name = parts.method->getNameAsString();
    if (name == "reserve" || name == "shrink_to_fit") return true;
    const bool has_count = !parts.arguments.empty() && parts.arguments.front()->getType()->isIntegerType();
    if (name == "clear" || (has_count && (name == "resize" || name == "assign"))) {
      assign(terms_.object(parts, Depth::value), has_count ? terms_.term(parts.arguments.front()) : constant_term("0"));
      Slot contents = terms_.object(parts, Depth::contents);
      contents.is_whole &= name != "resize";
      assign(std::move(contents), parts.arguments.size() > 1 ? terms_.term(parts.arguments[1]) : constant_term("0"));
      return true;
    }
    if (parts.arguments.size() != 1) return false;
    if (name == "operator=") {
      copy(parts.object, parts.arguments.front());
      return true;
    }
    if (name != "push_back" && name != "emplace_back") return false;
    Slot contents = terms_.object(parts, Depth::contents);
    contents.is_whole = false;
    assign(std::move(contents), terms_.term(parts.arguments.front()));
    assign(terms_.object(parts, Depth::value), operation_term(name, {terms_.object(parts, Depth::value).term}));
    return true;
  }

  void add_call(const clang::CallExpr& expression) {
    if (terms_.is_view(expression)) return;
    const clang::FunctionDecl* callee = expression.getDirectCallee();
    const MethodCall parts = take_apart(expression);
    const bool is_library = callee != nullptr && unit_.is_library(*callee);
    if (is_library && parts.method != nullptr && add_container_call(parts)) return;
    Call call = describe(callee, parts.arguments);
    if (parts.method != nullptr && is_library) {
      for (const Depth depth : both_depths) {
        Slot& slot = call.slots.emplace_back(terms_.object(parts, depth));
        if (only_reads_object(*parts.method)) slot.place.reset();
      }
    } else if (parts.method != nullptr && parts.method->isVirtual()) {
      const auto* access = dyn_cast<clang::MemberExpr>(expression.getCallee()->IgnoreParens());
      call.is_virtual = access == nullptr || !access->hasQualifier();
    }
    const Routine* routine = find_routine(*call.name);
    if (routine != nullptr && routine->output == Routine::Output::agreed && routine->out < std::ssize(parts.arguments))
      add_fields(parts.arguments[routine->out]->IgnoreParenCasts()->getType()->getPointeeOrArrayElementType(),
                 call.fields);
    invoke(std::move(call), terms_.number_of(expression));
    if (!is_library) return;
    call_lambdas(parts.arguments);
    if (const clang::CXXConstructorDecl* constructor = constructor_behind(*callee, parts.arguments.size()))
      invoke(describe(constructor, parts.arguments));
  }

  void add_fields(const clang::Type* type, std::vector<Cell>& fields) {
    const clang::RecordDecl* record = type->getBaseElementTypeUnsafe()->getAsRecordDecl();
    if (record == nullptr || unit_.is_library(*record)) return;
    for (const clang::FieldDecl* field : record->fields()) {
      for (const Depth depth : both_depths) fields.push_back(*terms_.variable(*field, depth).place);
      add_fields(field->getType().getTypePtr(), fields);
    }
  }

  /// A function of the library, such as `std::for_each`, is taken to call the lambdas that it gets.
  void call_lambdas(Arguments arguments) {
    for (const clang::Expr* argument : arguments) {
      const clang::CXXRecordDecl* closure = argument->getType()->getAsCXXRecordDecl();
      if (closure != nullptr && closure->isLambda() && !closure->isGenericLambda())
        invoke(describe(closure->getLambdaCallOperator(), {}));
    }
  }

  Unit& unit_;
  const clang::FunctionDecl& definition_;
  Function function_;
  Terms terms_;
  Constructs constructs_;
  Block* block_ = nullptr;
  const clang::Stmt* current_ = nullptr;
};

}  // namespace

std::optional<Function> lower(Unit& unit, const clang::FunctionDecl& definition) {
  clang::CFG::BuildOptions options;
  options.setAllAlwaysAdd();
  options.AddInitializers = true;
  options.AddImplicitDtors = true;
  options.AddCXXDefaultInitExprInCtors = true;
  const std::unique_ptr<clang::CFG> graph =
      clang::CFG::buildCFG(&definition, definition.getBody(), &unit.ast(), options);
  if (!graph) return std::nullopt;
  return Lowering(unit, definition).run(*graph);
}

}  // namespace tutti::analysis
