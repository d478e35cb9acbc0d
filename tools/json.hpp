#pragma once

#include <nlohmann/json.hpp>

namespace tutti::tools {

using Json = nlohmann::ordered_json;

/// With the fields that every result of the command starts with.
inline Json json_document(const char* format) {
  return {{"format", format}, {"format_version", 1}, {"tutti_version", TUTTI_VERSION}};
}

inline std::string dumped(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace tutti::tools
