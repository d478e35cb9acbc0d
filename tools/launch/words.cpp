#include "launch/words.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <utility>

#include <cctype>
#include <charconv>

#include "base/text.hpp"
#include "failure.hpp"

namespace tutti::tools {

std::vector<std::string> split_flags(std::string_view option, std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = '\0';
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (quote == '\0' && std::isspace(static_cast<unsigned char>(c)) != 0) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    const bool escapes = c == '\\' && i + 1 < text.size() &&
                         (quote == '\0' || (quote == '"' && (text[i + 1] == '"' || text[i + 1] == '\\')));
    if (escapes) {
      words.back() += text[++i];
    } else if (c == quote) {
      quote = '\0';
    } else if (quote == '\0' && (c == '"' || c == '\'')) {
      quote = c;
    } else {
      words.back() += c;
    }
  }
  if (quote != '\0') throw_usage(fmt::format("{} has an unmatched {}; close the quote", option, quote));
  return words;
}

bool mentions(const std::vector<std::string>& flags, std::initializer_list<const char*> parts) {
  const std::string text = to_lower(" " + join(flags, " ") + " ");
  return std::ranges::any_of(parts, [&](const char* part) { return text.find(part) != std::string::npos; });
}

std::string encode_word(std::string_view word) {
  if (word.empty()) return "%";
  constexpr std::string_view harmless = "/._+,=@";
  std::string encoded;
  for (const char c : word) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain =
        std::isalnum(byte) != 0 || harmless.find(c) != std::string_view::npos || (c == '-' && !encoded.empty());
    encoded += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::string decode_word(std::string_view word) {
  std::string decoded;
  for (std::size_t i = 0; i < word.size(); ++i) {
    if (word[i] != '%') {
      decoded += word[i];
    } else if (i + 2 < word.size()) {
      unsigned char byte = 0;
      std::from_chars(word.data() + i + 1, word.data() + i + 3, byte, 16);
      decoded += static_cast<char>(byte);
      i += 2;
    }
  }
  return decoded;
}

std::string shell_line(std::vector<std::string> words) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_=+./:,@%").find(c) != std::string_view::npos;
  };
  for (std::string& word : words) {
    if (!word.empty() && std::ranges::all_of(word, is_plain)) continue;
    for (const char c : std::exchange(word, "'")) word += c == '\'' ? "'\\''" : std::string(1, c);
    word += '\'';
  }
  return join(words, " ");
}

}  // namespace tutti::tools
