#include "team/league/ways.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/links_file.hpp"
#include "schedule/catalogue.hpp"

namespace tutti {

const std::vector<std::string_view>& way_names() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> all;
    for (const CatalogueEntry& entry : catalogue()) {
      if (std::ranges::count(all, entry.algorithm->name) == 0) all.push_back(entry.algorithm->name);
    }
    for (const Way& way : other_ways) all.push_back(way.name);
    return all;
  }();
  return names;
}

void check_league_settings(const Settings& settings) {
  if (settings.schedule != "auto" && std::ranges::count(way_names(), settings.schedule) == 0)
    throw Error("schedule cannot be '" + settings.schedule + "'; use one of auto, " + join(way_names(), ", "));
  if (settings.links_file == "none") return;
  if (settings.links == "measure") throw Error("links=measure and links_file both give the links' costs; drop one");
  LinksFile::read(settings.links_file);
}

}  // namespace tutti
