#include "outputs.hpp"

#include "base/text.hpp"
#include "coll/select/tuned.hpp"

namespace tutti::tools {

const OutputFile* Outputs::reserve(const std::string& flag, const std::string& name) {
  if (name.empty()) return nullptr;
  const OutputFile file(name);
  for (const auto& [other_flag, other] : files_) {
    if (other.path() == file.path())
      throw_usage(join(std::array{other_flag, flag}, " and ") + " name the same file; use two files");
  }
  return &files_.emplace_back(flag, file).second;
}

const OutputFile* Outputs::reserve_svg(const std::string& flag, const std::string& name) {
  const std::string extension = to_lower(std::filesystem::path(name).extension().string());
  if (!extension.empty() && extension != ".svg")
    throw_usage(flag + " writes SVG, not " + extension + "; give the file a name that ends in .svg");
  return reserve(flag, name);
}

void Outputs::spare(const std::string& name) const {
  for (const auto& [flag, file] : files_) {
    if (std::error_code absent; !file.is_stream() && std::filesystem::equivalent(file.path(), name, absent))
      throw_usage(std::string(flag).append(" would replace the input ").append(name).append("; name another file"));
  }
}

Tuning earlier_tuning(const OutputFile& file) try {
  const bool is_new =
      !std::filesystem::is_regular_file(file.path()) || file.is_stream() || std::filesystem::is_empty(file.path());
  return is_new ? Tuning() : read_tuning(file.path());
} catch (const Error& error) {
  const std::string cause = error.what();
  throw_usage(cause.substr(0, cause.rfind(';')) + "; mend or remove that file, or give another --output");
}

}  // namespace tutti::tools
