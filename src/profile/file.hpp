#pragma once

#include <string>
#include <string_view>

#include "base/output_file.hpp"
#include "profile/profile.hpp"

// Fields may be added. Any other change needs a new version, and every version that was released must stay readable.

namespace tutti::profile {

/// Throws Error if the file cannot be written, or holds something else than a profile, as when its name was left out
/// and the program's taken for it.
OutputFile reserve_file(const std::string& path);

std::string to_json(const Profile& profile);

/// Each throws Error, naming the cause.
Profile parse_profile(std::string_view json);
Profile read_profile(const std::string& path);

}  // namespace tutti::profile
