// The symbols that Tutti exports. Their arguments are machine words, so none of this needs an mpi.h.

#include "mpi/preload/entry_points.hpp"

#include <utility>

namespace tutti::mpi {
namespace {

constexpr auto all_symbols = std::make_index_sequence<symbols.size()>();

/// Until a symbol is resolved, its jump goes to `first_call`. A function ignores further arguments, so one type with
/// the most arguments fits all.
template <class = std::make_index_sequence<most_arguments>>
struct AnyCall;

template <std::size_t... at>
struct AnyCall<std::index_sequence<at...>> {
  using Code = int (*)(WordAt<at>...);

  /// It is no tail call, which would write to stack slots that the caller has not passed.
  [[gnu::noinline]] static int call_resolved(WordAt<at>... words, Entry entry, std::size_t symbol) {
    return reinterpret_cast<Code>(resolve(entry, symbol))(words...);
  }

  template <Entry entry, std::size_t symbol>
  [[gnu::cold]] static int first_call(WordAt<at>... words) {
    return call_resolved(words..., entry, symbol);
  }
};

using Code = AnyCall<>::Code;
using JumpTable = std::array<std::atomic<Code>, symbols.size()>;

template <Entry entry, std::size_t... symbol>
constexpr JumpTable unresolved_table(std::index_sequence<symbol...> /*all*/) {
  return {{AnyCall<>::first_call<entry, symbol>...}};
}

constinit std::array<JumpTable, 3> jumps = {unresolved_table<Entry::mpi>(all_symbols),
                                            unresolved_table<Entry::pmpi>(all_symbols), JumpTable{}};

/// It leads to the MPI, unless `open_routes` in binding/routes.cpp has entered one of the binding's functions.
template <Entry entry, std::size_t symbol, class... Arguments>
int jump(Arguments... words) {
  const Code code = jumps[static_cast<std::size_t>(entry)][symbol].load(std::memory_order_acquire);
  return reinterpret_cast<int (*)(Arguments...)>(reinterpret_cast<void*>(code))(words...);
}

template <std::size_t symbol, std::size_t... at>
void* inner_jump(std::index_sequence<at...> /*arguments*/) {
  return reinterpret_cast<void*>(jump<Entry::inner, symbol, WordAt<at>...>);
}

template <Function function, class... Arguments>
int open_and_jump(Arguments... words) {
  open_binding();
  return jump<Entry::inner, symbol_of(function)>(words...);
}

}  // namespace

void set_jump(Entry entry, std::size_t symbol, void* target) {
  jumps[static_cast<std::size_t>(entry)][symbol].store(reinterpret_cast<Code>(target), std::memory_order_release);
}

void* inner_entry_point(std::size_t wanted) {
  return [&]<std::size_t... symbol>(std::index_sequence<symbol...>) {
    static const std::array<void*, symbols.size()> all{
        inner_jump<symbol>(std::make_index_sequence<symbols[symbol].arguments>())...};
    return all[wanted];
  }
  (all_symbols);
}

void* opening_entry_point(std::size_t symbol) {
  if (symbols[symbol].function == Function::Init)
    return reinterpret_cast<void*>(open_and_jump<Function::Init, Word, Word>);
  if (symbols[symbol].function != Function::Init_thread) return nullptr;
  return reinterpret_cast<void*>(open_and_jump<Function::Init_thread, Word, Word, Word, Word>);
}

// Defines MPI_Allreduce and the other exported symbols, each of which calls `jump`.
#include "generated/entry_points.inc"

}  // namespace tutti::mpi

/// AddressSanitizer refuses to start behind a preloaded library, in case that has taken `malloc`. This one has not.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the sanitizer names it
TUTTI_EXPORT const char* __asan_default_options() { return "verify_asan_link_order=0"; }
