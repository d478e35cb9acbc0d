#pragma once

#include <filesystem>

#include "base/settings.hpp"

// What an administrator sets for all jobs. docs/administering.md describes the files.

namespace tutti {

/// `etc/tutti` of the installation that this code has come from, if that exists, and else `/etc/tutti`.
std::filesystem::path site_folder();

std::filesystem::path site_settings_path();

/// The site's tuning file for a kind of node, as `machine_name` gives it. It need not exist.
std::filesystem::path site_tuning_path(std::string machine);

/// The defaults, changed by the site's file if there is one. Throws Error, naming the file, the line and the cause.
Settings site_settings();

/// Those, changed by the TUTTI_* variables. Throws Error.
Settings inherited_settings();

/// Whether TUTTI_ENABLE is off. That holds even if the other settings are broken.
bool has_opted_out();

}  // namespace tutti
