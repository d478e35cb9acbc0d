#include "model/table_text.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>
#include <utility>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/input_file.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

/// Throws Error if what looks like a comment is a spreadsheet's cell.
void refuse_error_cell(std::string_view comment) {
  const std::string_view cell = comment.substr(0, comment.find_first_of(",;\t\" "));
  // Unlike the others, it also starts sentences.
  if (comment.starts_with("#N/A ") && words_of(comment.substr(1)).size() > 1) return;
  for (const std::string_view error :
       {"#CALC!", "#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"}) {
    if (cell == error) throw Error("'" + std::string(cell) + "' is a spreadsheet's error; mend that cell");
  }
}

}  // namespace

std::string read_table_file(const std::string& path) { return read_file(path, 4 * mib); }

Words words_of(std::string_view line) {
  std::string text = to_lower(line.substr(0, line.find('#')));
  for (std::size_t at = 0; at < text.size(); ++at) {
    // The commas of node[1,3] part no words.
    if (text[at] == '[' && at > 0 && text[at - 1] != ' ') {
      const std::size_t end = text.find_first_not_of("0123456789,-", at + 1);
      if (end != std::string::npos && text[end] == ']') at = end;
    }
    if (std::string_view(",;\"'").find(text[at]) != std::string_view::npos) text[at] = ' ';
  }
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

Words cells_of(std::string_view line) {
  Words cells;
  std::string cell;
  const auto end_cell = [&] {
    if (const Words words = words_of(std::exchange(cell, {})); !words.empty()) cells.push_back(join(words, " "));
  };
  bool is_quoted = false;
  for (const char letter : line.substr(0, line.find('#'))) {
    is_quoted ^= letter == '"';
    const bool parts = letter == '"' || (!is_quoted && (letter == ',' || letter == ';' || letter == '\t'));
    parts ? end_cell() : cell.push_back(letter);
  }
  end_cell();
  return cells;
}

void for_each_row(std::string_view text, FunctionRef<void(const Row&)> take) {
  if (text.find('\0') != std::string_view::npos) throw Error("it is not UTF-8 text; save it as that");
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark)) text.remove_prefix(mark.size());
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(text.size(), line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
    try {
      refuse_error_cell(line.substr(std::min(line.find('#'), line.size())));
      const std::string_view comment = line.substr(std::min(line.find_first_not_of("# ", line.find('#')), line.size()));
      if (const Row row{words_of(line), number, comment, line.substr(0, line.find('#'))}; !row.words.empty()) take(row);
    } catch (const Error& error) {
      throw Error("line " + std::to_string(number) + ": " + error.what());
    }
  }
}

}  // namespace tutti
