#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.hpp"

// The files that users edit are tables: a row on each line, with spaces, tabs, commas or semicolons between its words.
// Letter case and quotes do not matter, and `#` starts a comment.

namespace tutti {

using Words = std::vector<std::string>;

/// Throws Error if the file cannot be read or is over 4 MiB.
std::string read_table_file(const std::string& path);

/// The line's words, in lower case.
Words words_of(std::string_view line);

/// The same where spaces part nothing, as in a spreadsheet's file.
Words cells_of(std::string_view line);

struct Row {
  Words words;
  int line;
  std::string_view comment;
  std::string_view text;  ///< before the comment
};

/// Calls `take` for each line that has words. An Error from `take` gets the line's number.
void for_each_row(std::string_view text, FunctionRef<void(const Row&)> take);

}  // namespace tutti
