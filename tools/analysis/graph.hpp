// The **graph** of a program has a node for each value that it computes, with edges to those that the value comes from.
// A local variable has a node for each assignment. A field or a global variable has one for the whole program.
#pragma once

#include <cstdint>
#include <deque>

#include "analysis/flow.hpp"
#include "analysis/routines.hpp"

namespace tutti::analysis {

struct Body;
struct Site;

struct Node {
  enum class Kind : char {
    constant,
    operation,
    element,  ///< of the first operand
    merge,    ///< one of the operands; the tree barriers decide which
    branch,   ///< the condition that is its operand, with its source as `text`
    input,    ///< what the callers of `body` put into `slot`
    outcome,  ///< what the callees of `site` leave in `slot`
    shared,   ///< a field or global variable: a merge of all that is assigned to it
    output,   ///< of MPI's routine at `site`
    thread,   ///< the number of an OpenMP thread
  };

  Kind kind = Kind::constant;
  bool is_broadcast = false;  ///< for `shared`: a collective makes it equal somewhere
  bool is_contents = false;   ///< for `shared`: as its cell
  int slot = none;
  Name text = nullptr;
  const Body* body = nullptr;  ///< null for `constant` and `shared`
  const Site* site = nullptr;
  Location location;
  std::vector<const Node*> operands;
  std::vector<const Node*> gates;
  std::uint64_t key = 0;    ///< equal for nodes that compute the same
  std::uint64_t shape = 0;  ///< the same, except that all merges count as one
  std::size_t id = 0;

  bool is(Routine::Output which) const;
  bool is_operation(std::string_view name) const { return kind == Kind::operation && *text == name; }
  bool is_constant(std::string_view name) const { return kind == Kind::constant && *text == name; }
};

/// A call.
struct Site {
  const Call* call = nullptr;
  const Body* caller = nullptr;
  int block = none;                  ///< `none` if it is on no path
  std::vector<const Body*> callees;  ///< empty if the program does not define it
  const Routine* routine = nullptr;
  std::vector<const Node*> actuals;  ///< by slot
  const Node* reached = nullptr;     ///< differs between ranks if only some make the call
  const Node* comm = nullptr;        ///< of the routine

  /// What a callee's input gets. Null if the call lacks that argument.
  const Node* actual(const Node& input) const;
  const Node* argument(int number) const { return number != none ? actuals[value_slot(number)] : nullptr; }
  bool is_collective() const { return routine != nullptr && routine->is_collective; }
};

/// The slots of a function beyond those of its parameters.
inline constexpr int reached_slot = -2;
inline constexpr int returned_value_slot = -3;
inline constexpr int returned_contents_slot = -4;

/// A function.
struct Body {
  const Function* function = nullptr;
  Flow flow;
  std::vector<Site> sites;  ///< by call
  std::vector<const Site*> callers;
  std::vector<const Node*> inputs;     ///< by slot, and then that of `reached_slot`
  std::map<int, const Node*> outputs;  ///< by slot, for those that it writes
  std::vector<const Node*> branches;   ///< by block; null where there is no condition
  std::set<int> written_slots;
  // With all that it calls:
  bool has_collectives = false;
  bool has_constructs = false;

  /// The branches that decide whether a block is reached.
  std::vector<const Node*> controls(int block) const;
};

class Graph {
 public:
  explicit Graph(const Program& program);

  std::deque<Body> bodies;
  std::deque<Node> nodes;

  Node& add(Node node);
  const Node* constant(Name text);
  Node& shared(const Cell& cell);

 private:
  std::map<Name, const Node*> constants_;
  std::map<Cell, Node*> shared_;
};

/// Fills in the bodies' flows, and who calls whom.
void link_calls(const Program& program, std::deque<Body>& bodies);

/// Whether a call can change the place of one of its slots.
bool may_write(const Site& site, int slot);

/// Makes the nodes of one function.
void add_values(Graph& graph, Body& body);

/// Makes equal what a collective has made so, though it was assigned on some ranks only.
void note_broadcasts(std::deque<Node>& nodes);

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15U + 1;
  return hash ^ hash >> 29;
}

inline std::uint64_t mix(std::uint64_t hash, const void* address) {
  return mix(hash, reinterpret_cast<std::uintptr_t>(address));
}

}  // namespace tutti::analysis
