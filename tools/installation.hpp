// Where Tutti's own files are. They are found relative to the running command, so the tree can be moved.
#pragma once

#include <filesystem>

#include "launch/family.hpp"

namespace tutti::tools {

std::filesystem::path command_path();
std::filesystem::path preload_path();
std::filesystem::path allocator_path();
std::filesystem::path binding_path(const Family& family);
std::filesystem::path own_program_path(std::string_view name, const Family& family);
std::filesystem::path loader_path();
std::filesystem::path analyzer_path();
std::filesystem::path plug_in_folder();

/// Throws Error unless the library to preload exists, at a path that the dynamic loader can be given.
void require_preload();

/// Throws Error unless the library behind `--shared-heap` exists.
void require_allocator();

/// Throws Error unless Tutti was built for `family`.
void require_binding(const Family& family);

}  // namespace tutti::tools
