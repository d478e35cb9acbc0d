// A program as the static checker sees it: functions of blocks that assign values and make calls. Clang's front end
// makes it, and the analysis knows nothing else.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace tutti::analysis {

/// A text that exists once, so that its address stands for it.
using Name = const std::string*;

/// Thread-safe.
Name intern(std::string_view text);

inline constexpr int none = -1;

struct Location {
  Name file = nullptr;  ///< an absolute path
  unsigned line = 0;
  unsigned column = 0;
  unsigned last_line = 0;

  auto operator<=>(const Location&) const = default;  // NOLINT(modernize-use-nullptr): a fault of clang-tidy 14
};

/// A variable has two cells: its own value, and all that it points to or contains. A field's cells stand for that field
/// in all objects.
struct Cell {
  enum class Scope : char { local, field, global };

  Name variable = nullptr;  ///< what follows an '@' only makes it unique
  Scope scope = Scope::local;
  bool is_contents = false;

  auto operator<=>(const Cell&) const = default;  // NOLINT(modernize-use-nullptr): a fault of clang-tidy 14
};

/// An expression without side effects.
struct Term {
  enum class Kind : char {
    constant,   ///< `text` is a number or the name of one of MPI's
    cell,       ///< the value that `cell` has now
    result,     ///< of the function's call number `call`; `cell.is_contents` says which
    operation,  ///< `text` applied to the operands
    element,    ///< the part of the first operand that the others select
    choice,     ///< the second or third operand, by the first, whose source is `text` at `location`
  };

  Kind kind = Kind::constant;
  Name text = nullptr;
  std::vector<Term> operands;
  Cell cell;
  int call = none;
  Location location;
};

/// A value, and the cell that a write to it would change.
struct Slot {
  Term term;
  std::optional<Cell> place;
  bool is_whole = true;  ///< a write replaces all of the cell
};

/// Argument i of a call is in the slots 2i, for its value, and 2i + 1, for what it points to.
constexpr int value_slot(int argument) { return 2 * argument; }
constexpr int contents_slot(int argument) { return 2 * argument + 1; }

struct Call {
  Name symbol = nullptr;
  Name name = nullptr;
  std::vector<Slot> slots;   ///< only those that the callee may write have a place
  std::vector<Cell> fields;  ///< of the structure that a collective makes equal
  Location location;
  int construct = none;  ///< the innermost that it is in
  bool is_virtual = false;
};

struct Assignment {
  Slot target;
  Term value;
  Location location;
};

struct Invocation {
  int call;
};

/// The end of an OpenMP construct.
struct Ending {
  int construct;
};

using Instruction = std::variant<Assignment, Invocation, Ending>;

struct Condition {
  Term term;
  Name text = nullptr;
  Location location;
};

struct Block {
  std::vector<Instruction> instructions;
  std::vector<int> successors;  ///< for true and for false, unless it `is_switch`
  std::optional<Condition> condition;
  bool is_switch = false;
  bool stops = false;  ///< it throws, or calls what never returns
};

/// An OpenMP directive. A combined one is two.
struct Construct {
  enum class Kind : char { parallel, single, master, sections, section, task, task_loop, task_wait, ordered, other };

  Kind kind = Kind::other;
  int parent = none;
  bool ends_in_barrier = false;
  Name text = nullptr;
  Location location;
};

struct Parameter {
  Name variable;
  bool is_handle;  ///< a communicator, window, file, operator or datatype
};

struct Function {
  Name symbol = nullptr;
  Location location;
  std::vector<Parameter> parameters;
  std::vector<Block> blocks;
  int entry = none;
  int exit = none;
  std::vector<Call> calls;
  std::vector<Construct> constructs;
  std::set<std::pair<Cell, Name>> initial_values;  ///< constants of the global variables that it uses
};

struct Program {
  std::vector<Function> functions;
  std::map<Name, std::set<Name>> overriders;  ///< the direct ones of each virtual method, by symbol
};

/// The local variable that holds what a function returns.
inline Name returned_variable() { return intern("return"); }

}  // namespace tutti::analysis
