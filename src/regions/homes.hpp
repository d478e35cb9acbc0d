#pragma once

#include "base/function_ref.hpp"
#include "regions/geometry.hpp"

namespace tutti::regions {

/// One rank's access to what the others are home to. Each call has taken effect when it returns. Thread-safe.
class Homes {
 public:
  virtual ~Homes() = default;

  /// Adds to one of that rank's control words, which start as zeros, and returns its old value.
  virtual std::uint64_t fetch_add(int rank, std::size_t word, std::uint64_t addend) = 0;

  /// Whether that rank shares this one's copy of the space.
  virtual bool is_on_node(int rank) const = 0;

  /// Copies the first bytes of an extent from its home's node to this one, or back.
  virtual void get(Extent extent, std::size_t bytes) = 0;
  virtual void put(Extent extent, std::size_t bytes) = 0;

  /// Orders this thread's loads and stores with the gets and puts of other nodes.
  virtual void synchronize() = 0;

  virtual void wait_until(FunctionRef<bool()> is_ready) = 0;
};

}  // namespace tutti::regions
