#pragma once

#include <span>
#include <string>

#include "profile/profile.hpp"

namespace tutti::tools {

struct NamedProfile {
  std::string path;
  profile::Profile profile;
};

/// A page for one profile, or for two that it compares. It has no script and loads nothing.
std::string to_page(std::span<const NamedProfile> profiles);

}  // namespace tutti::tools
