#pragma once

#include <string>
#include <string_view>

#include "profile/profile.hpp"

// Fields may be added. Any other change needs a new version, and every version that was released must stay readable.

namespace tutti::profile {

inline constexpr std::string_view profile_mark = "tutti-profile";

std::string to_json(const Profile& profile);
std::string as_json_string(const std::string& text);

/// Each throws Error, naming the cause.
Profile parse_profile(std::string_view json);
Profile read_profile(const std::string& path);

}  // namespace tutti::profile
