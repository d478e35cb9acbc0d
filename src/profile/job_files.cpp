#include "profile/job_files.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <fstream>

#include "base/error.hpp"
#include "profile/file.hpp"
#include "profile/trace.hpp"

namespace tutti::profile {
namespace {

namespace fs = std::filesystem;

/// Outside a batch job it is the process, so that runs still get names of their own.
std::string batch_job() {
  for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "FLUX_JOB_ID", "JOB_ID"}) {
    if (const char* job = std::getenv(name); job != nullptr && job[0] != '\0') return job;
  }
  return std::to_string(getpid());
}

std::string expand(std::string name) {
  for (std::size_t at = name.find('%'); at < name.size() - 1; at = name.find('%', at)) {
    const char kind = name[at + 1];
    const std::string value = kind == 'j'   ? batch_job()
                              : kind == 'p' ? std::to_string(getpid())
                              : kind == '%' ? "%"
                                            : name.substr(at, 2);
    name.replace(at, 2, value);
    at += value.size();
  }
  return name;
}

std::optional<OutputFile> reserve_one(const std::string& name, const std::string& suffix, const std::string& kind,
                                      std::string_view mark) {
  if (name == "none") return std::nullopt;
  const std::string path = expand(name) + suffix;
  OutputFile file(path);
  std::string start(256, '\0');
  if (!file.is_stream()) start.resize(std::ifstream(file.path()).read(start.data(), std::ssize(start)).gcount());
  if (!file.is_stream() && !start.empty() && start.find(mark) == std::string::npos)
    throw Error("the " + kind + " would replace '" + path + "', which is no " + kind + "; name another file");
  return file;
}

}  // namespace

JobFiles JobFiles::reserve(const std::string& profile, const std::string& trace, const std::string& suffix) {
  JobFiles files{reserve_one(profile, suffix, "profile", profile_mark),
                 reserve_one(trace, suffix, "trace", trace_mark)};
  if (files.profile && files.trace && !files.trace->is_stream() && files.profile->path() == files.trace->path())
    throw Error("the profile and the trace would both be '" + files.trace->path().string() + "'; name two files");
  return files;
}

fs::path PartialProfile::path_of(int rank, int size) const {
  return folder_ / ("rank-" + std::to_string(rank) + "-of-" + std::to_string(size) + ".json");
}

std::vector<PartialProfile::Part> PartialProfile::parts() const {
  std::vector<Part> found;
  std::error_code ignored;
  for (fs::directory_iterator file(folder_, ignored); file != fs::directory_iterator(); file.increment(ignored)) {
    Part part{file->path()};
    if (std::sscanf(part.path.filename().c_str(), "rank-%7d-of-%7d", &part.rank, &part.size) == 2 && part.rank >= 0 &&
        part.rank < part.size && part.path == path_of(part.rank, part.size))
      found.push_back(part);
  }
  std::ranges::sort(found, {}, &Part::rank);
  return found;
}

bool PartialProfile::is_newer_than(const fs::path& profile) const {
  std::error_code ignored;
  return !is_empty() && fs::last_write_time(folder_, ignored) > fs::last_write_time(profile, ignored);
}

void PartialProfile::write(int rank, int size, const Profile& own) const try {
  std::error_code ignored;
  fs::create_directory(folder_, ignored);
  OutputFile(path_of(rank, size)).write(to_json(own));
} catch (const std::exception&) {
  // The job says at its end if the profile cannot be written.
}

void PartialProfile::remove(int rank, int size) const {
  unlink(path_of(rank, size).c_str());
  rmdir(folder_.c_str());
}

void PartialProfile::clear() const {
  for (const Part& part : parts()) remove(part.rank, part.size);
}

Profile PartialProfile::read(Locator locator) const {
  const std::vector<Part> all = parts();
  if (all.empty())
    throw Error(folder_.string() + ": it has no part of a profile; name a file from `tutti run --profile`");
  Profile whole;
  for (const auto& [path, rank, size] : all) {
    Profile part = read_profile(path);
    if (size != all.front().size || part.ranks.size() != 1)
      throw Error(path.string() + ": it is no part of the same job as the others; remove it");
    for (Entry& entry : part.entries) entry.late_ranks.clear();
    part.ranks.insert(part.ranks.begin(), rank - whole.ranks.size(), Rank());
    whole.ranks.empty() ? void(whole = std::move(part)) : whole.absorb(std::move(part));
  }
  whole.ranks.resize(all.front().size);
  whole.complete(std::move(locator));
  return whole;
}

}  // namespace tutti::profile
