// The program behind the names of call sites, which keeps libdw out of the preloaded library.
//
// Its arguments: MODULE OFFSET... For each offset it prints a line with that, and then for each frame, the innermost
// first, a line with the function and one with FILE:LINE. Either is empty if it is not known.
//
// Or else: --stack PROCESS RETURN_ADDRESS... It prints OFFSET MODULE for each. Without any, it stops the main thread
// for a moment and takes those of its frames.
#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace {

template <class Value>
using Allocated = std::unique_ptr<Value, decltype(&std::free)>;

void print_frame(const char* function, const std::string& place) {
  const bool is_mangled = function != nullptr && std::string_view(function).starts_with("_Z");
  const Allocated<char> plain(is_mangled ? abi::__cxa_demangle(function, nullptr, nullptr, nullptr) : nullptr,
                              std::free);
  std::printf("%s\n%s\n", plain ? plain.get() : function != nullptr ? function : "", place.c_str());
}

/// In a stripped library the nearest symbol is mostly that of another function.
const char* symbol_around(Dwfl_Module* module, Dwarf_Addr address) {
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name = dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
  return offset < symbol.st_size ? name : nullptr;
}

const char* text_of(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

Dwarf_Word number_of(Dwarf_Die* entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(entry, name, &attribute), &number);
  return number;
}

std::string place_in(Dwarf_Die* unit, const char* file, Dwarf_Word line) {
  if (file == nullptr || line == 0) return "";
  const char* folder = text_of(unit, DW_AT_comp_dir);
  return (std::filesystem::path(folder != nullptr ? folder : "") / file).lexically_normal().string() + ':' +
         std::to_string(line);
}

/// Prints the frames within `scope` that hold the address. Returns the place of the outermost call among them.
std::string print_within(Dwarf_Die* unit, Dwarf_Die scope, Dwarf_Addr address, std::string place, bool& has_function) {
  Dwarf_Die child;
  for (int has_ended = dwarf_child(&scope, &child); has_ended == 0 && !has_function;
       has_ended = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool holds_address = dwarf_haspc(&child, address) == 1;
    // Namespaces, Fortran's modules and hosts of nested functions have code that lies elsewhere.
    if (!holds_address && tag != DW_TAG_namespace && tag != DW_TAG_module && tag != DW_TAG_subprogram) continue;
    place = print_within(unit, child, address, place, has_function);
    if (!holds_address || has_function || (tag != DW_TAG_subprogram && tag != DW_TAG_inlined_subroutine)) continue;

    const char* name = text_of(&child, DW_AT_linkage_name);
    print_frame(name != nullptr ? name : text_of(&child, DW_AT_name), place);
    has_function = tag == DW_TAG_subprogram;
    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(unit, &files, nullptr);
    return place_in(unit, dwarf_filesrc(files, number_of(&child, DW_AT_call_file), nullptr, nullptr),
                    number_of(&child, DW_AT_call_line));
  }
  return place;
}

void print_frames(Dwfl_Module* module, Dwarf_Addr address) {
  // Clang writes no table of the units' addresses.
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = dwfl_module_nextcu(module, nullptr, &bias);
  while (unit != nullptr && dwarf_haspc(unit, address - bias) != 1) unit = dwfl_module_nextcu(module, unit, &bias);

  std::string place;
  bool has_function = false;
  if (unit != nullptr) {
    Dwarf_Line* row = dwarf_getsrc_die(unit, address - bias);
    int line = 0;
    dwarf_lineno(row, &line);
    place = print_within(unit, *unit, address - bias, place_in(unit, dwarf_linesrc(row, nullptr, nullptr), line),
                         has_function);
  }
  if (!has_function) print_frame(symbol_around(module, address), place);
}

void print_offset(Dwfl* session, Dwarf_Addr address) {
  Dwfl_Module* module = dwfl_addrmodule(session, address);
  if (Dwarf_Addr bias = 0; module != nullptr && dwfl_module_getelf(module, &bias) != nullptr) {
    std::printf("%" PRIu64 " %s\n", address - bias,
                dwfl_module_info(module, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr));
  }
}

int print_stack(pid_t process, std::span<char*> return_addresses) {
  static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                           .find_debuginfo = [](auto...) { return -1; }};
  Dwfl* session = dwfl_begin(&callbacks);
  if (dwfl_linux_proc_report(session, process) != 0 || dwfl_report_end(session, nullptr, nullptr) != 0) return 1;
  for (const char* address : return_addresses) print_offset(session, std::strtoull(address, nullptr, 0) - 1);
  const auto print = [](Dwfl_Frame* frame, void* frames_left) -> int {
    Dwarf_Addr address = 0;
    bool is_current = false;
    if (!dwfl_frame_pc(frame, &address, &is_current)) return DWARF_CB_ABORT;
    print_offset(dwfl_thread_dwfl(dwfl_frame_thread(frame)), is_current ? address : address - 1);
    return --*static_cast<int*>(frames_left) > 0 ? DWARF_CB_OK : DWARF_CB_ABORT;
  };
  if (int frames_left = 64; return_addresses.empty() && dwfl_linux_proc_attach(session, process, false) == 0)
    dwfl_getthread_frames(session, process, print, &frames_left);
  dwfl_end(session);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  // A server of debug information could hold up the end of a job for minutes.
  unsetenv("DEBUGINFOD_URLS");
  if (argc >= 3 && std::string_view(argv[1]) == "--stack")
    return print_stack(std::atoi(argv[2]), {argv + 3, argv + argc});
  static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo,
                                           .section_address = dwfl_offline_section_address};
  Dwfl* session = dwfl_begin(&callbacks);
  Dwfl_Module* module = argc > 1 ? dwfl_report_offline(session, "", argv[1], -1) : nullptr;
  Dwarf_Addr bias = 0;
  if (module == nullptr || dwfl_report_end(session, nullptr, nullptr) != 0 ||
      dwfl_module_getelf(module, &bias) == nullptr)
    return 1;
  for (const char* offset : std::span(argv + 2, argv + argc)) {
    std::puts(offset);
    print_frames(module, std::strtoull(offset, nullptr, 0) + bias);
  }
  dwfl_end(session);
}
