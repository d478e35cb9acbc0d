#pragma once

#include <array>
#include <fstream>
#include <string>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace tutti {

/// Throws Error if the file cannot be read or is longer than `most_bytes`.
inline std::string read_file(const std::string& path, std::size_t most_bytes) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  for (std::array<char, 16 * kib> block; file && text.size() <= most_bytes;)
    text.append(block.data(), file.read(block.data(), block.size()).gcount());
  if (!file.is_open() || file.bad()) throw_errno("it cannot be read");
  if (text.size() > most_bytes) throw Error("it is over " + format_bytes(most_bytes));
  return text;
}

}  // namespace tutti
