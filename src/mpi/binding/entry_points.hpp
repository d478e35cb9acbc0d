#pragma once

#include "mpi/binding/dispatch.hpp"

namespace tutti::mpi {

/// The two ways on which a fast path of this symbol can send a call.
template <std::size_t symbol, class = std::make_index_sequence<symbols[symbol].arguments>>
struct PlainEntryPoints;

template <std::size_t symbol, std::size_t... at>
struct PlainEntryPoints<symbol, std::index_sequence<at...>> {
  static int to_mpi(WordAt<at>... words) {
    return reinterpret_cast<int (*)(WordAt<at>...)>(native.library.functions[symbol])(words...);
  }

  [[gnu::noinline]] static int general(WordAt<at>... words) {
    return dispatch(symbol, {words...}, {__builtin_return_address(0), __builtin_dwarf_cfa()});
  }
};

/// The fast path of a symbol for a rank that has its node's messages, or null.
void* message_entry_point(std::size_t symbol);
/// The same under the checker.
void* checked_message_entry_point(std::size_t symbol);

}  // namespace tutti::mpi
