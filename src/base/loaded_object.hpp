#pragma once

#include <elf.h>
#include <link.h>

#include <cstdint>
#include <cstring>
#include <span>

// Reads the ELF tables of a loaded program or library. Unlike dlsym it looks at one object alone, allocates nothing,
// and may be used while the dynamic loader runs initializers.

namespace tutti {

class LoadedObject {
 public:
  using Symbol = ElfW(Sym);
  using Header = ElfW(Phdr);

  LoadedObject() = default;

  explicit LoadedObject(const dl_phdr_info& info)
      : path_(info.dlpi_name), base_(info.dlpi_addr), headers_(info.dlpi_phdr, info.dlpi_phnum) {
    for (const Header& header : headers_) {
      if (header.p_type == PT_DYNAMIC) read_dynamic_section(reinterpret_cast<const ElfW(Dyn)*>(base_ + header.p_vaddr));
    }
  }

  explicit operator bool() const { return path_ != nullptr; }
  bool operator==(const LoadedObject& other) const { return headers_.data() == other.headers_.data(); }

  /// Empty for the program itself.
  const char* path() const { return path_; }

  /// What is added to the addresses in its file.
  std::uintptr_t base() const { return base_; }

  /// The program header of this type that covers the address, or null.
  const Header* header_at(const void* address, std::uint32_t type = PT_LOAD) const {
    for (const Header& header : headers_) {
      if (header.p_type == type && reinterpret_cast<std::uintptr_t>(address) - base_ - header.p_vaddr < header.p_memsz)
        return &header;
    }
    return nullptr;
  }

  /// The dynamic symbol by which it defines this name, or null.
  Symbol* definition(const char* name) const {
    if (gnu_hash_ == nullptr) {
      for (std::uint32_t index = 1; old_hash_ != nullptr && index < old_hash_[1]; ++index) {
        if (defines(index, name)) return &symbols_[index];
      }
      return nullptr;
    }
    std::uint32_t hash = 5381;
    for (const char* letter = name; *letter != '\0'; ++letter) hash = hash * 33 + static_cast<unsigned char>(*letter);
    // Four words of sizes, a Bloom filter, the buckets, and the hashes of the defined symbols.
    const std::uint32_t* buckets = gnu_hash_ + 4 + gnu_hash_[2] * (sizeof(ElfW(Addr)) / sizeof hash);
    const std::uint32_t* hashes = buckets + gnu_hash_[0];
    for (std::uint32_t index = buckets[hash % gnu_hash_[0]]; index != 0; ++index) {
      const std::uint32_t entry = hashes[index - gnu_hash_[1]];
      if (entry / 2 == hash / 2 && defines(index, name)) return &symbols_[index];
      if (entry % 2 == 1) break;
    }
    return nullptr;
  }

  void* address_of(const char* name) const {
    const Symbol* symbol = definition(name);
    return symbol != nullptr ? reinterpret_cast<void*>(base_ + symbol->st_value) : nullptr;
  }

  /// Calls `visit(slot, name, is_weak)` for each word that the loader sets to a symbol's address.
  template <class Visit>
  void for_each_reference(Visit visit) const {
    for (const Relocations& table : {data_relocations_, call_relocations_}) {
      for (const ElfW(Rela) & relocation : std::span(table.first, table.bytes / sizeof(ElfW(Rela)))) {
        const std::size_t index = ELF64_R_SYM(relocation.r_info);
        if (index == 0 || relocation.r_offset % sizeof(void*) != 0) continue;
        visit(reinterpret_cast<void**>(base_ + relocation.r_offset), names_ + symbols_[index].st_name,
              ELF64_ST_BIND(symbols_[index].st_info) == STB_WEAK);
      }
    }
  }

 private:
  struct Relocations {
    const ElfW(Rela) * first = nullptr;
    std::size_t bytes = 0;
  };

  void read_dynamic_section(const ElfW(Dyn) * entry) {
    for (; entry->d_tag != DT_NULL; ++entry) {
      // The loader has added the base, unless the section is read-only.
      const std::uintptr_t value = entry->d_un.d_ptr;
      const auto set = [&]<class T>(T*& table) { table = reinterpret_cast<T*>(value < base_ ? base_ + value : value); };
      if (entry->d_tag == DT_SYMTAB) set(symbols_);
      if (entry->d_tag == DT_STRTAB) set(names_);
      if (entry->d_tag == DT_GNU_HASH) set(gnu_hash_);
      if (entry->d_tag == DT_HASH) set(old_hash_);
      if (entry->d_tag == DT_RELA) set(data_relocations_.first);
      if (entry->d_tag == DT_RELASZ) data_relocations_.bytes = value;
      if (entry->d_tag == DT_JMPREL) set(call_relocations_.first);
      if (entry->d_tag == DT_PLTRELSZ) call_relocations_.bytes = value;
    }
  }

  bool defines(std::uint32_t index, const char* name) const {
    const Symbol& symbol = symbols_[index];
    return symbol.st_shndx != SHN_UNDEF && symbol.st_value != 0 && std::strcmp(names_ + symbol.st_name, name) == 0;
  }

  const char* path_ = nullptr;
  std::uintptr_t base_ = 0;
  std::span<const Header> headers_;
  Symbol* symbols_ = nullptr;
  const char* names_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* old_hash_ = nullptr;
  Relocations data_relocations_;
  Relocations call_relocations_;
};

/// The first object, in load order, for which `matches` holds. It runs under a lock of the loader's, and so must not
/// call dlopen or dlsym.
template <class Predicate>
LoadedObject find_loaded_object(Predicate matches) {
  struct Search {
    Predicate& matches;
    LoadedObject found;
  } search{matches, {}};
  const auto visit = [](dl_phdr_info* info, std::size_t, void* data) {
    auto& state = *static_cast<Search*>(data);
    if (const LoadedObject object(*info); state.matches(object)) state.found = object;
    return static_cast<int>(static_cast<bool>(state.found));
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

inline LoadedObject loaded_object_at(const void* address) {
  return find_loaded_object([&](const LoadedObject& object) { return object.header_at(address) != nullptr; });
}

}  // namespace tutti
