// The words of command lines: how they are split, and how they get past a launcher unchanged.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tutti::tools {

/// Splits the value of an option at blanks. Quotes and backslashes work as in a shell; nothing is expanded.
std::vector<std::string> split_flags(std::string_view option, std::string_view text);

/// Whether any of `parts` is in the flags, taken in lower case and each between blanks.
bool mentions(const std::vector<std::string>& flags, std::initializer_list<const char*> parts);

/// Percent-encodes what a launcher might act on. Launchers take a lone ':' as a separator, pick their own flags out of
/// a program's arguments, strip quotes and drop empty words. Plain words stay as they are; the empty one becomes "%".
std::string encode_word(std::string_view word);
std::string decode_word(std::string_view word);

/// The words as a line that a shell reads back as the same.
std::string shell_line(std::vector<std::string> words);

}  // namespace tutti::tools
