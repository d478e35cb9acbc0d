#include "profile/file.hpp"

#include <nlohmann/json.hpp>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/input_file.hpp"

namespace tutti::profile {
namespace {

using Json = nlohmann::ordered_json;

constexpr int profile_version = 1;
constexpr std::size_t most_profile_bytes = 256 * mib;

/// Fields that a profile of version 1 may lack.
constexpr std::array<std::string_view, 8> optional_fields = {
    "races", "partial", "threads", "cpus", "cpu_wait_seconds", "sent", "interval_seconds", "mpi_percentages"};

/// Calls `visit(name, field)` for each field of a part of a profile.
template <class Part, class Visit>
void for_each_field(Part& part, Visit visit) {
#define TUTTI_FIELD(name) visit(#name, part.name)
  using Plain = std::remove_const_t<Part>;
  if constexpr (std::is_same_v<Plain, Lateness>) {
    TUTTI_FIELD(rank), TUTTI_FIELD(seconds);
  } else if constexpr (std::is_same_v<Plain, Site>) {
    TUTTI_FIELD(place), TUTTI_FIELD(caller), TUTTI_FIELD(module), TUTTI_FIELD(offset);
  } else if constexpr (std::is_same_v<Plain, Entry>) {
    TUTTI_FIELD(function), TUTTI_FIELD(kind), TUTTI_FIELD(communicator_ranks), TUTTI_FIELD(min_bytes);
    TUTTI_FIELD(max_bytes), TUTTI_FIELD(site), TUTTI_FIELD(algorithm), TUTTI_FIELD(reason), TUTTI_FIELD(between_nodes);
    TUTTI_FIELD(calls), TUTTI_FIELD(bytes), TUTTI_FIELD(seconds), TUTTI_FIELD(compared_seconds);
    TUTTI_FIELD(waiting_seconds), TUTTI_FIELD(late_ranks);
  } else if constexpr (std::is_same_v<Plain, Flow>) {
    TUTTI_FIELD(rank), TUTTI_FIELD(messages), TUTTI_FIELD(bytes);
  } else if constexpr (std::is_same_v<Plain, Rank>) {
    TUTTI_FIELD(host), TUTTI_FIELD(run_seconds), TUTTI_FIELD(mpi_seconds), TUTTI_FIELD(waiting_seconds);
    TUTTI_FIELD(caused_seconds), TUTTI_FIELD(compared_calls), TUTTI_FIELD(late_calls), TUTTI_FIELD(threads),
        TUTTI_FIELD(cpus);
    TUTTI_FIELD(cpu_wait_seconds), TUTTI_FIELD(sent), TUTTI_FIELD(interval_seconds), TUTTI_FIELD(mpi_percentages);
  } else if constexpr (std::is_same_v<Plain, RaceOutcome>) {
    TUTTI_FIELD(collective), TUTTI_FIELD(min_bytes), TUTTI_FIELD(max_bytes), TUTTI_FIELD(between_nodes);
    TUTTI_FIELD(tutti_wins), TUTTI_FIELD(mpi_wins), TUTTI_FIELD(speed_up);
  } else {
    TUTTI_FIELD(tutti_version), TUTTI_FIELD(command), TUTTI_FIELD(mpi), TUTTI_FIELD(nodes);
    visit("crowded", part.oversubscribed);
    TUTTI_FIELD(tuned), TUTTI_FIELD(partial), TUTTI_FIELD(settings), TUTTI_FIELD(ranks), TUTTI_FIELD(entries),
        TUTTI_FIELD(races);
  }
#undef TUTTI_FIELD
}

template <class Value>
concept Leaf = std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string> || requires {
  typename Value::mapped_type;
};

template <class Value>
Json encode(const Value& value) {
  Json json;
  if constexpr (Leaf<Value>) {
    json = value;
  } else if constexpr (std::ranges::range<Value>) {
    json = Json::array();
    for (const auto& item : value) json.push_back(encode(item));
  } else {
    for_each_field(value, [&](const char* name, const auto& field) { json[name] = encode(field); });
  }
  return json;
}

/// `where` names the value for the user.
template <class Value>
void decode(const Json& json, Value& value, const std::string& where) {
  const auto require = [&](bool holds, const char* what) {
    if (!holds) throw Error(where + " is not " + what);
  };
  if constexpr (std::is_same_v<Value, bool>) {
    require(json.is_boolean(), "true or false");
    value = json;
  } else if constexpr (std::is_integral_v<Value>) {
    require(json.is_number_unsigned() && std::in_range<Value>(json.get<std::uint64_t>()), "a whole number in range");
    value = json;
  } else if constexpr (std::is_same_v<Value, double>) {
    require(json.is_number() && json.get<double>() >= 0 && json.get<double>() < 1e30, "a number in range");
    value = json;
  } else if constexpr (std::is_same_v<Value, std::string>) {
    require(json.is_string(), "a string");
    value = json;
  } else if constexpr (Leaf<Value>) {
    require(json.is_object(), "an object");
    for (const auto& item : json.items()) decode(item.value(), value[item.key()], where + '.' + item.key());
  } else if constexpr (std::ranges::range<Value>) {
    require(json.is_array(), "a list");
    value.resize(json.size());
    for (std::size_t i = 0; i < value.size(); ++i) decode(json[i], value[i], where + '[' + std::to_string(i) + ']');
  } else {
    require(json.is_object(), "an object");
    for_each_field(value, [&](const char* name, auto& field) {
      const std::string inner = where.empty() ? name : where + '.' + name;
      if (json.contains(name)) return decode(json[name], field, inner);
      if (std::ranges::count(optional_fields, name) == 0) throw Error(inner + " is missing");
    });
  }
}

}  // namespace

std::string to_json(const Profile& profile) {
  const Totals totals(profile);
  Json json = {{"format", profile_mark},
               {"format_version", profile_version},
               {"elapsed_seconds", totals.elapsed_seconds},
               {"mpi_share", totals.share(totals.mpi_seconds)},
               {"waiting_share", totals.share(totals.waiting_seconds)},
               {"most_gain", totals.most_gain}};
  json.update(encode(profile));
  return json.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string as_json_string(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

Profile parse_profile(std::string_view text) {
  Json json;
  try {
    // Parsed, a long file of another kind would take many times its size.
    const bool has_mark = text.find('"' + std::string(profile_mark) + '"') != std::string_view::npos;
    if (has_mark || text.size() <= mib) json = Json::parse(text);
  } catch (const Json::parse_error& error) {
    const std::string_view before = text.substr(0, error.byte);
    throw Error("it is not JSON in line " + std::to_string(std::ranges::count(before, '\n') + 1));
  } catch (const Json::exception&) {
    throw Error("it has a number that is too large");
  }
  if (!json.is_object() || json["format"] != profile_mark) throw Error("it is no profile of Tutti's");
  int version = 0;
  decode(json["format_version"], version, "format_version");
  if (version > profile_version)
    throw Error("its version is " + std::to_string(version) + ", which is newer than this Tutti");
  Profile profile;
  decode(json, profile, "");
  // Version 1 has two names for each of these paths.
  for (Entry& entry : profile.entries) {
    if (entry.algorithm == "board") entry.algorithm = "nonblocking";
    if (entry.algorithm == "courier") entry.algorithm = "rendezvous";
  }
  if (profile.ranks.empty()) throw Error("it has no ranks");
  return profile;
}

Profile read_profile(const std::string& path) try {
  return parse_profile(read_file(path, most_profile_bytes));
} catch (const Error& error) {
  throw Error(path + ": " + error.what() + "; name a file from `tutti run --profile`");
}

}  // namespace tutti::profile
