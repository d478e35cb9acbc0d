// Which MPI a program will load.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "launch/family.hpp"
#include "process.hpp"

namespace tutti::tools {

struct Linkage {
  bool is_static = false;
  std::vector<std::string> missing;   ///< libraries that the dynamic loader cannot find
  std::filesystem::path mpi_library;  ///< empty if there is none
  std::optional<Family> family;       ///< of that library, which decides on the launcher

  bool has_standard_abi() const { return mpi_library.filename().string().starts_with("libmpi_abi"); }
};

bool is_elf(const std::filesystem::path& file);

/// What the dynamic loader would load for a program, with these variables set. Nothing if it is no ELF file.
Linkage inspect(const std::filesystem::path& program, const Variables& variables = {});

/// What this interpreter's mpi4py loads. Nothing if it has none.
Linkage ask_mpi4py(const std::filesystem::path& python, const Variables& variables);

}  // namespace tutti::tools
