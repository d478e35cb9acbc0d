#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "native/native.hpp"

// Reads from the MPI how a datatype was made.

namespace tutti::mpi {

/// The measures of one element of a datatype.
struct TypeMeasures {
  std::size_t bytes = 0;
  std::ptrdiff_t extent = 0;
  std::ptrdiff_t true_lower_bound = 0;
  std::ptrdiff_t true_extent = 0;
};

TypeMeasures measure(TypeHandle type);

/// How the type was made.
Combiner combiner_of(TypeHandle type);

/// Whether types made this way are predefined, and so never freed.
constexpr bool is_predefined(Combiner combiner) { return combiner <= Combiner::value_index; }

/// The arguments of MPI_Type_vector.
struct VectorShape {
  int count;
  int length;
  int stride;
  TypeHandle old_type;
};

/// Empty unless the type is a vector or a contiguous array of a named type. It allocates nothing.
std::optional<VectorShape> vector_shape_of(TypeHandle type);

using Number = std::int64_t;
using Numbers = std::span<const Number>;

/// The call that made a type. Its numbers are read in the order of its C prototype.
class TypeConstructor {
 public:
  /// The types that the MPI has handed out, which are freed together, so that no handle is reused meanwhile.
  class Copies {
   public:
    Copies() = default;
    Copies(const Copies&) = delete;
    Copies& operator=(const Copies&) = delete;
    ~Copies();  // NOLINT(bugprone-exception-escape): the MPI has just handed out these types

    std::vector<TypeHandle> all;
  };

  /// Throws Error.
  TypeConstructor(TypeHandle type, Copies& copies);

  Number next() { return next(1).front(); }
  Numbers next(std::size_t count);

  Combiner combiner{};
  std::vector<TypeHandle> types;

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
    Arguments(TypeHandle of, TypeWalk& within) : TypeConstructor(of, within.copies_), made(of), walk(within) {}

    const Value& type(std::size_t index) const { return walk.values_.at(types.at(index)); }

    TypeHandle made;
    const TypeWalk& walk;
    std::size_t visited = 0;  ///< of its types
  };

  /// `evaluate` gets a type, its combiner and its Arguments.
  template <class Evaluate>
  Value value_of(TypeHandle whole, Evaluate evaluate) {
    std::deque<Arguments> stack;
    for (stack.emplace_back(whole, *this); !stack.empty();) {
      Arguments& top = stack.back();
      if (top.visited == top.types.size()) {
        values_.emplace(top.made, evaluate(top.made, top.combiner, top));
        stack.pop_back();
      } else if (const TypeHandle part = top.types[top.visited++]; !values_.contains(part)) {
        stack.emplace_back(part, *this);
      }
    }
    return values_.at(whole);
  }

 private:
  TypeConstructor::Copies copies_;
  std::unordered_map<TypeHandle, Value> values_;
};

}  // namespace tutti::mpi
