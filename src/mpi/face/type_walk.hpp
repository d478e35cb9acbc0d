#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "mpi/face/host.hpp"

// Reads from the MPI how a datatype was made.

namespace tutti::mpi {

/// The measures of one element of a datatype.
struct TypeMeasures {
  std::size_t bytes = 0;
  std::ptrdiff_t extent = 0;
  std::ptrdiff_t true_lower_bound = 0;
  std::ptrdiff_t true_extent = 0;
};

TypeMeasures measure(MPI_Datatype type);

/// How the type was made: one of MPI_COMBINER_*.
int combiner_of(MPI_Datatype type);

/// Whether types made this way are predefined, and so never freed.
bool is_predefined(int combiner);

// MPI 4.1's pairs from MPI_Type_get_value_index. A face built for an older MPICH meets them in later ones.
#ifdef TUTTI_STANDARD_ABI
inline constexpr int value_index_combiner = MPI_COMBINER_VALUE_INDEX;
#else
inline constexpr int value_index_combiner = is_open_mpi ? -1 : 20;
#endif

using Number = std::int64_t;
using Numbers = std::span<const Number>;

/// The call that made a type. Its numbers are read in the order of its C prototype.
class TypeConstructor {
 public:
  /// The types that the MPI has handed out, which are freed together, so that no handle is reused meanwhile.
  class Handles {
   public:
    Handles() = default;
    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;
    ~Handles();  // NOLINT(bugprone-exception-escape): the host has just handed out these types

    std::vector<MPI_Datatype> all;
  };

  /// Throws Error.
  TypeConstructor(MPI_Datatype type, Handles& handles);

  Number next() { return next(1).front(); }
  Numbers next(std::size_t count);

  int combiner = 0;
  std::vector<MPI_Datatype> types;

 private:
  std::vector<Number> numbers_;
  std::size_t read_ = 0;
};

/// Works out a value for a type from those of the types that it is made of. It visits each once, however often it is
/// used, and does not recurse.
template <class Value>
class TypeWalk {
 public:
  struct Arguments : TypeConstructor {
    Arguments(MPI_Datatype of, TypeWalk& within) : TypeConstructor(of, within.handles_), made(of), walk(within) {}

    const Value& type(std::size_t index) const { return walk.values_.at(types.at(index)); }

    MPI_Datatype made;
    const TypeWalk& walk;
    std::size_t visited = 0;  ///< of its types
  };

  /// `evaluate` gets a type, its combiner and its Arguments.
  template <class Evaluate>
  Value value_of(MPI_Datatype whole, Evaluate evaluate) {
    std::deque<Arguments> stack;
    for (stack.emplace_back(whole, *this); !stack.empty();) {
      Arguments& top = stack.back();
      if (top.visited == top.types.size()) {
        values_.emplace(top.made, evaluate(top.made, top.combiner, top));
        stack.pop_back();
      } else if (const MPI_Datatype part = top.types[top.visited++]; !values_.contains(part)) {
        stack.emplace_back(part, *this);
      }
    }
    return values_.at(whole);
  }

 private:
  TypeConstructor::Handles handles_;
  std::unordered_map<MPI_Datatype, Value> values_;
};

}  // namespace tutti::mpi
