#include "mpi/binding/call_site.hpp"

#include <unwind.h>

#include <unordered_map>
#include <unordered_set>

#include "mpi/binding/python_site.hpp"

namespace tutti::mpi {
namespace {

/// Whether the code lies in a library that itself offers MPI's functions.
bool is_in_mpi_layer(Word address, std::size_t symbol) {
  const LoadedObject object = loaded_object_at(reinterpret_cast<const void*>(address));
  if (!object || object.path()[0] == '\0') return false;
  const auto names = {symbols[symbol].name, "MPI_Init", "mpi_init_", "mpi_init__", "mpi_init_f08_"};
  return std::ranges::any_of(names, [&](const char* name) { return object.definition(name) != nullptr; });
}

bool is_in_mpi4py(Word address) {
  const LoadedObject object = loaded_object_at(reinterpret_cast<const void*>(address));
  return object && object.definition("PyInit_MPI") != nullptr;
}

/// Unwinding takes microseconds. But the frames of a binding or a tool mostly have one size, so the program's return
/// address lies at the same distance up the stack as it did last time.
struct Indirection {
  std::size_t distance = 0;  ///< in words from the entry point's frame address
  std::unordered_set<Word> sites;
  bool is_python = false;  ///< the interpreter knows the site
};

/// Deeper frames are always unwound, so that no read can pass the end of the stack.
constexpr std::size_t most_distance = 512;

[[gnu::no_sanitize_address]] Word word_on_stack(Caller caller, std::size_t distance) {
  return static_cast<const volatile Word*>(caller.frame)[distance];
}

Word unwind(Caller caller, std::size_t symbol, Indirection& known) {
  struct Walk {
    Word first;
    std::size_t symbol;
    bool has_left_tutti = false;
    Word site = 0;
    Word stack_pointer = 0;
  } walk{reinterpret_cast<Word>(caller.return_address), symbol};

  const auto visit = [](_Unwind_Context* context, void* data) {
    auto& state = *static_cast<Walk*>(data);
    const Word address = _Unwind_GetIP(context);
    state.has_left_tutti |= address == state.first;
    if (!state.has_left_tutti || is_in_mpi_layer(address, state.symbol)) return _URC_NO_REASON;
    state.site = address;
    state.stack_pointer = _Unwind_GetCFA(context);
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &walk);
  if (walk.site == 0) return walk.first;

  std::size_t distance = (walk.stack_pointer - reinterpret_cast<Word>(caller.frame)) / sizeof(Word);
  if (distance > most_distance) return walk.site;
  while (distance > 0 && word_on_stack(caller, --distance) != walk.site) {
  }
  known.distance = distance;
  known.sites.insert(walk.site);
  return walk.site;
}

constexpr int direct_bits = 7;

/// Return addresses that are in the program itself.
constinit thread_local std::array<Word, 1U << direct_bits> direct_sites{};

[[gnu::noinline]] Word find_site(Caller caller, std::size_t symbol, Word& direct) {
  const auto address = reinterpret_cast<Word>(caller.return_address);
  const auto [entry, is_new] = per_thread<std::unordered_map<Word, std::optional<Indirection>>>().try_emplace(address);
  std::optional<Indirection>& known = entry->second;
  if (is_new && is_in_mpi_layer(address, symbol)) known.emplace();
  if (is_new && is_in_mpi4py(address)) known.emplace().is_python = true;
  if (!known) return direct = address;
  if (known->is_python) {
    const Word site = python_site();
    return site != 0 ? site : address;
  }
  const Word guess = word_on_stack(caller, known->distance);
  return known->sites.contains(guess) ? guess : unwind(caller, symbol, *known);
}

}  // namespace

Word call_site(Caller caller, std::size_t symbol) {
  const auto address = reinterpret_cast<Word>(caller.return_address);
  Word& direct = direct_sites[hash_of(address) >> (64 - direct_bits)];
  return direct == address ? address : find_site(caller, symbol, direct);
}

}  // namespace tutti::mpi
