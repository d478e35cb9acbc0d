#include "model/table_text.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/input_file.hpp"
#include "base/text.hpp"

namespace tutti {

std::string read_table_file(const std::string& path) { return read_file(path, 4 * mib); }

Words words_of(std::string_view line) {
  std::string text = to_lower(line.substr(0, line.find('#')));
  std::ranges::replace_if(
      text, [](char letter) { return letter == ',' || letter == ';' || letter == '"' || letter == '\''; }, ' ');
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

void for_each_row(std::string_view text, FunctionRef<void(const Row&)> take) {
  if (text.find('\0') != std::string_view::npos) throw Error("it is not UTF-8 text; save it as that");
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark)) text.remove_prefix(mark.size());
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(text.size(), line.size() + (text.substr(line.size()).starts_with("\r\n") ? 2 : 1)));
    try {
      const std::string_view comment = line.substr(std::min(line.find_first_not_of("# ", line.find('#')), line.size()));
      if (const Row row{words_of(line), number, comment}; !row.words.empty()) take(row);
    } catch (const Error& error) {
      throw Error("line " + std::to_string(number) + ": " + error.what());
    }
  }
}

}  // namespace tutti
