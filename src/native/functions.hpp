#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tutti::mpi {

/// Every argument of an intercepted function travels as one machine word, under every ABI of MPI.
using Word = std::uintptr_t;

/// For making a list of arguments from a list of their positions.
template <std::size_t>
using WordAt = Word;

// From src/mpi/functions.txt: `Function`, which numbers the intercepted functions, and `symbols`, their C names in
// alphabetical order. A function has several if it has a large-count form or is also an extension.
#include "generated/functions.inc"

constexpr std::size_t symbol_of(Function function, bool is_large = false) {
  std::size_t symbol = 0;
  while (symbols[symbol].function != function || symbols[symbol].is_large != is_large) ++symbol;
  return symbol;
}

using Words = std::array<Word, most_arguments>;

}  // namespace tutti::mpi
