#include "base/output_file.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/error.hpp"

namespace tutti {

namespace fs = std::filesystem;

namespace {

/// Returns 0 or the errno of the step that failed.
int store(const fs::path& path, const char* mode, std::string_view contents) {
  std::FILE* file = std::fopen(path.c_str(), mode);
  if (file == nullptr) return errno;
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  return std::fclose(file) == 0 && written ? 0 : errno;
}

}  // namespace

OutputFile::OutputFile(const std::string& name) : name_(name), path_(name) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (fs::is_directory(status) || !path_.has_filename()) refuse(EISDIR);
  if (fs::exists(status) && access(name.c_str(), W_OK) != 0) refuse(errno);
  // /dev/stdout may lead to a regular file, but one that is already open.
  is_stream_ = fs::is_other(status) || name == "/dev/stdout" || name == "/dev/stderr" || name.starts_with("/dev/fd/");
  if (is_stream_) return;

  path_ = fs::weakly_canonical(fs::absolute(path_), error);
  if (error) refuse(error.value());
  if (const int cause = store(draft_path(), "wx", "")) refuse(cause);
  fs::remove(draft_path());
}

void OutputFile::write(std::string_view contents) const {
  if (is_stream_) {
    if (const int cause = store(path_, "a", contents)) refuse(cause);
    return;
  }
  const fs::path draft = draft_path();
  int cause = store(draft, "wx", contents);
  std::error_code ignored;
  if (cause == 0 && fs::exists(path_)) fs::permissions(draft, fs::status(path_).permissions(), ignored);
  if (cause == 0 && std::rename(draft.c_str(), path_.c_str()) != 0) cause = errno;
  if (cause == 0) return;
  fs::remove(draft, ignored);
  refuse(cause);
}

fs::path OutputFile::draft_path() const { return path_.parent_path() / (".tutti-draft-" + std::to_string(getpid())); }

void OutputFile::refuse(int cause) const {
  throw Error("cannot write '" + name_ + "' (" + std::generic_category().message(cause) +
              "); name a file in a folder that you can write to");
}

}  // namespace tutti
