// Puts Tutti directly above the MPI, whichever name a caller uses and however it has found that name:
//
// - Tutti's MPI_x and PMPI_x jump to the next profiling tool that defines them, or else to the inner entry's target.
// - The MPI's own dynamic symbols are made to point to the inner entries. That catches dlsym, and what is loaded later.
// - References that the loader has bound to the MPI's functions already are bound anew.
// - Tutti's symbols that the MPI lacks are removed, and so are all of them if the program starts without an MPI. Weak
//   references and serial stubs then behave as without Tutti.
//
// This library is loaded into every process of a job, shells included, so it uses nothing of the C++ runtime.

#include "mpi/preload/link.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <utility>

#include "base/writable.hpp"
#include "mpi/preload/entry_points.hpp"

namespace tutti::mpi {
namespace {

constexpr std::array exported_entries = {Entry::mpi, Entry::pmpi};

/// One of the two names of a symbol.
struct Name {
  Entry entry;
  std::size_t symbol;

  static std::optional<Name> find(const char* text) {
    const bool is_profiling = text[0] == 'P';
    text += is_profiling;
    const auto is_before = [](const Symbol& symbol, const char* other) { return std::strcmp(symbol.name, other) < 0; };
    const Symbol* found = std::lower_bound(symbols.begin(), symbols.end(), text, is_before);
    if (found == symbols.end() || std::strcmp(found->name, text) != 0) return std::nullopt;
    return Name{is_profiling ? Entry::pmpi : Entry::mpi, static_cast<std::size_t>(found - symbols.begin())};
  }

  std::array<char, 64> text() const {
    std::array<char, 64> whole{'P'};
    std::copy_n(symbols[symbol].name, std::strlen(symbols[symbol].name), &whole[entry == Entry::pmpi]);
    return whole;
  }
};

struct Addresses {
  std::array<std::array<void*, symbols.size()>, exported_entries.size()> by_entry{};

  void*& operator[](Name name) { return by_entry[static_cast<std::size_t>(name.entry)][name.symbol]; }
};

template <class Visit>
void for_each_name(Visit visit) {
  for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
    for (const Entry entry : exported_entries) visit(Name{entry, symbol});
  }
}

constinit LoadedObject mpi_library;
constinit std::atomic<bool> is_started = false;  ///< the binding uses that library
constinit Addresses originals;                   ///< what the MPI's symbols pointed to
constinit Addresses tools;                       ///< the definitions that lie between Tutti's and the MPI's
constinit std::array<void*, symbols.size()> natives{};
constinit std::atomic<bool> has_had_session = false;

/// The first object after Tutti, in load order, that defines the name.
LoadedObject next_definer(const char* name) {
  bool is_after = false;
  return find_loaded_object([&](const LoadedObject& object) {
    if (is_after) return object.definition(name) != nullptr;
    is_after = object.header_at(&mpi_library) != nullptr;
    return false;
  });
}

void route(std::size_t symbol, void* code) {
  if (natives[symbol] == nullptr) return;
  void* target = code != nullptr ? code : natives[symbol];
  set_jump(Entry::inner, symbol, target);
  for (const Entry entry : exported_entries) {
    void* tool = tools[{entry, symbol}];
    set_jump(entry, symbol, tool != nullptr ? tool : target);
  }
}

/// `choose(name, address, is_weak)` gives the new address for each reference that points into `definer`.
template <class Choose>
void rebind_references_to(const LoadedObject& definer, Choose choose) {
  find_loaded_object([&](const LoadedObject& object) {
    std::optional<Writable> relocated_data;
    object.for_each_reference([&](void** slot, const char* text, bool is_weak) {
      if (text[text[0] == 'P'] != 'M' || definer.header_at(*slot) == nullptr) return;
      const std::optional<Name> name = Name::find(text);
      void* address = name ? choose(*name, *slot, is_weak) : *slot;
      if (address == *slot) return;
      if (!relocated_data || !relocated_data->covers(slot)) relocated_data.emplace(object, slot);
      if (*relocated_data) *slot = address;
    });
    return false;
  });
}

void find_tools() {
  const LoadedObject own = loaded_object_at(&mpi_library);
  bool is_between = false;
  find_loaded_object([&](const LoadedObject& object) {
    if (object == mpi_library) return true;
    if (!is_between) return is_between = object == own, false;
    for_each_name([&](Name name) {
      if (tools[name] == nullptr) tools[name] = object.address_of(name.text().data());
    });
    return false;
  });
}

int begin_session(Word info, Word handler, Word session) {
  has_had_session = true;
  return reinterpret_cast<decltype(&begin_session)>(natives[symbol_of(Function::Session_init)])(info, handler, session);
}

void redirect_mpi() {
  for_each_name([](Name name) { originals[name] = mpi_library.address_of(name.text().data()); });
  for (std::size_t symbol = 0; symbol < symbols.size(); ++symbol) {
    void* profiling = originals[{Entry::pmpi, symbol}];
    natives[symbol] = profiling != nullptr ? profiling : originals[{Entry::mpi, symbol}];
    const bool begins_session = symbols[symbol].function == Function::Session_init;
    route(symbol, begins_session ? reinterpret_cast<void*>(begin_session) : opening_entry_point(symbol));
  }

  const Writable table(mpi_library, mpi_library.definition(mark_of_mpi));
  if (!table) return;
  for_each_name([](Name name) {
    if (LoadedObject::Symbol* symbol = mpi_library.definition(name.text().data()))
      symbol->st_value = reinterpret_cast<std::uintptr_t>(inner_entry_point(name.symbol)) - mpi_library.base();
  });
  rebind_references_to(mpi_library, [](Name name, void* address, bool) {
    return address == originals[name] ? inner_entry_point(name.symbol) : address;
  });
}

void remove_symbols_that_mpi_lacks() {
  const LoadedObject own = loaded_object_at(&mpi_library);
  {
    const Writable table(own, own.definition(symbols[0].name));
    if (!table) return;
    for_each_name([&](Name name) {
      if (originals[name] == nullptr) own.definition(name.text().data())->st_value = 0;
    });
  }
  rebind_references_to(own, [](Name name, void* address, bool is_weak) {
    if (originals[name] != nullptr) return address;
    void* next = next_definer(name.text().data()).address_of(name.text().data());
    return next != nullptr || is_weak ? next : address;
  });
}

/// `sees_loads` says that it will be called again whenever the program has loaded a library.
void link_if_new(const dl_phdr_info& counts, bool sees_loads) {
  static constinit unsigned long long known_changes = 0;
  static constinit bool has_removed_symbols = false;
  if (std::exchange(known_changes, counts.dlpi_adds + counts.dlpi_subs) == counts.dlpi_adds + counts.dlpi_subs) return;
  const LoadedObject found = find_mpi_library();
  // A program may open an MPI only to look at it, close it, and open that or another.
  if (found && !is_started && found.address_of("PMPI_Init") != inner_entry_point(Name::find("PMPI_Init")->symbol)) {
    mpi_library = found;
    if (!has_removed_symbols) find_tools();
    redirect_mpi();
  }
  if ((found || sees_loads) && !std::exchange(has_removed_symbols, true)) remove_symbols_that_mpi_lacks();
}

void link(bool sees_loads) {
  // The loader's lock keeps other threads out.
  const auto under_lock = [](dl_phdr_info* first, std::size_t, void* flag) {
    link_if_new(*first, *static_cast<bool*>(flag));
    return 1;
  };
  dl_iterate_phdr(under_lock, &sees_loads);
}

void* find_native(const char* text) {
  link(false);
  const std::optional<Name> name = Name::find(text);
  return name ? natives[name->symbol] : mpi_library.address_of(text);
}

}  // namespace

const LoadedObject& linked_mpi() { return mpi_library; }

NativeLibrary native_library() {
  is_started = true;
  return {.functions = natives.data(), .find = find_native, .route = route, .has_had_session = has_had_session};
}

void* resolve(Entry entry, std::size_t symbol) {
  link(false);
  const Name name{entry, symbol};
  if (natives[symbol] != nullptr) return tools[name] != nullptr ? tools[name] : inner_entry_point(symbol);
  void* next = next_definer(name.text().data()).address_of(name.text().data());
  if (next != nullptr) return next;
  std::fprintf(stderr, "tutti: the program called %s, which its MPI does not have\n", name.text().data());
  std::abort();
}

}  // namespace tutti::mpi

TUTTI_EXPORT void* tutti_native_function(const char* name) { return tutti::mpi::find_native(name); }

/// Each object's start-up code calls this hook of gprof's, if it is defined: after the loader has relocated all objects
/// that it loads together, and before their constructors. A program that is built for gprof has its own, and Tutti then
/// links on the first call that reaches it.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the C library names it
TUTTI_EXPORT void __gmon_start__() { tutti::mpi::link(true); }
