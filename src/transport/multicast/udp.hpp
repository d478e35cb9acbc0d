#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "transport/datagrams.hpp"

namespace tutti {

/// Joins the IPv4 multicast group derived from `key`, within the local network. `interface` is a name, or "auto" for
/// the first that is up and can multicast. Throws Error.
std::unique_ptr<Datagrams> join_udp_group(std::uint64_t key, const std::string& interface);

}  // namespace tutti
