#include "model/site_settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/error.hpp"
#include "base/loaded_object.hpp"
#include "base/text.hpp"
#include "model/table_text.hpp"

namespace tutti {
namespace {

namespace fs = std::filesystem;

/// What may stand around a name or a value.
constexpr std::string_view padding = " \t,;=:\"'";

std::string_view unpadded(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

/// Removes the first word, and returns it in lower case.
std::string take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(padding));
  text = unpadded(text.substr(word.size()));
  return to_lower(word);
}

bool is_setting(const std::string& word) { return std::ranges::count(setting_table(), word, &Setting::name) > 0; }

/// The number of the header line, or 0 if none comes before the first setting.
int header_line_in(std::string_view text) {
  int header = 0;
  bool has_begun = false;
  for_each_row(text, [&](const Row& row) {
    has_begun |= is_setting(row.words[0]) || row.text.find("TUTTI_") != std::string_view::npos;
    if (!has_begun && (row.words[0] == "name" || row.words[0] == "setting")) header = row.line;
  });
  return header;
}

/// Without a header line below it, a row that could be a misspelt setting is no title.
bool is_title(const Row& row) {
  const auto is_prose = [](const std::string& word) {
    return std::ranges::all_of(word, [](unsigned char letter) { return std::isalpha(letter) != 0; }) &&
           !parse_switch(word) && !is_setting(word);
  };
  return row.words.size() > 2 && std::ranges::all_of(row.words, is_prose);
}

class SiteFileReader {
 public:
  explicit SiteFileReader(fs::path folder) : folder_(std::move(folder)) {}

  void read(const Row& row) {
    std::string_view value = unpadded(row.text);
    std::string name = take_word(value);
    // Lines are often copied from a shell's file.
    if (name == "export") name = take_word(value);
    if (constexpr std::string_view prefix = "tutti_"; name.starts_with(prefix)) name.erase(0, prefix.size());
    if (lines_.empty() && is_title(row)) return;

    const Setting& setting = find_setting(name);
    if (value.empty()) throw Error(name + " has no value; use " + setting.values);
    const std::string before = setting.print(settings);
    settings.set(name, value);
    if (setting.names_input && setting.print(settings) != setting.fallback && setting.print(settings) != "none")
      settings.set(name, (folder_ / value).string());
    const auto [first, is_new] = lines_.emplace(name, row.line);
    if (!is_new && setting.print(settings) != before)
      throw Error(name + " has another value on line " + std::to_string(first->second) + "; keep one of them");
  }

  Settings settings;

 private:
  fs::path folder_;
  std::map<std::string, int> lines_;
};

fs::path find_site_folder() {
  static const char marker = 0;
  const char* name = loaded_object_at(&marker).path();
  std::error_code ignored;
  // The command lies in bin, and all else in lib/tutti.
  const fs::path folder = fs::canonical(name[0] != '\0' ? name : "/proc/self/exe", ignored).parent_path();
  const fs::path prefix = (folder.filename() == "tutti" ? folder.parent_path() : folder).parent_path();
  return !prefix.empty() && fs::is_directory(prefix / "etc/tutti", ignored) ? prefix / "etc/tutti" : "/etc/tutti";
}

}  // namespace

fs::path site_folder() {
  static const fs::path folder = find_site_folder();
  return folder;
}

fs::path site_settings_path() { return site_folder() / "settings.txt"; }

fs::path site_tuning_path(std::string machine) {
  std::ranges::replace_if(
      machine, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  return site_folder() / "tunings" / (machine + ".txt");
}

Settings site_settings() try {
  if (access(site_settings_path().c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) return {};
  const std::string text = read_table_file(site_settings_path());
  const int header = header_line_in(text);
  SiteFileReader reader(site_folder());
  for_each_row(text, [&](const Row& row) {
    if (row.line > header) reader.read(row);
  });
  return reader.settings;
} catch (const Error& error) {
  const std::string cause = error.what();
  throw Error(site_settings_path().string() + ": " + cause +
              (cause.find(';') == std::string::npos ? "; have the site's administrator mend it" : ""));
}

bool has_opted_out() {
  const char* text = std::getenv("TUTTI_ENABLE");
  return text != nullptr && parse_switch(to_lower(text)) == false;
}

Settings inherited_settings() {
  Settings settings = site_settings();
  settings.read_environment();
  return settings;
}

}  // namespace tutti
