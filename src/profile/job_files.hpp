#pragma once

#include <optional>

#include "base/output_file.hpp"
#include "profile/profile.hpp"

namespace tutti::profile {

/// The files that a profiled job writes at its end.
struct JobFiles {
  /// Takes the settings' values, in which %j stands for the batch job, %p for this process and %% for itself. Throws
  /// Error if a file cannot be written, or holds something else, as when its name was left out and the program's taken
  /// for it.
  static JobFiles reserve(const std::string& profile, const std::string& trace, const std::string& suffix = "");

  std::optional<OutputFile> profile;
  std::optional<OutputFile> trace;
};

/// Until its end, each rank of a job keeps its own profile so far in this folder.
class PartialProfile {
 public:
  static constexpr std::string_view extension = ".partial";

  explicit PartialProfile(std::filesystem::path folder) : folder_(std::move(folder)) {}
  static PartialProfile beside(const std::string& profile) { return PartialProfile(profile + std::string(extension)); }

  const std::filesystem::path& folder() const { return folder_; }
  bool is_empty() const { return parts().empty(); }

  /// Whether it is the later news, beside the profile at this path.
  bool is_newer_than(const std::filesystem::path& profile) const;

  // These leave the job alone if they fail.
  void write(int rank, int size, const Profile& own) const;
  /// The folder goes with its last part.
  void remove(int rank, int size) const;
  void clear() const;

  /// Ranks without a part count as having run for no time. Throws Error.
  Profile read(Locator locator) const;

 private:
  struct Part {
    std::filesystem::path path;
    int rank;
    int size;
  };

  std::filesystem::path path_of(int rank, int size) const;
  std::vector<Part> parts() const;

  std::filesystem::path folder_;
};

}  // namespace tutti::profile
