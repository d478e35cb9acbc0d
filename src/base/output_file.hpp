#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tutti {

/// A file to be written after long work. It keeps its old contents until the new ones are complete.
class OutputFile {
 public:
  /// Throws Error now if the file could not be written later. Leaves nothing behind.
  explicit OutputFile(const std::string& name);

  void write(std::string_view contents) const;

  /// With links resolved.
  const std::filesystem::path& path() const { return path_; }
  bool is_stream() const { return is_stream_; }

 private:
  std::filesystem::path draft_path() const;
  [[noreturn]] void refuse(int cause) const;

  std::string name_;
  std::filesystem::path path_;
  bool is_stream_ = false;  ///< a device or pipe, which must not be replaced
};

}  // namespace tutti
