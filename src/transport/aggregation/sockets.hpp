#pragma once

#include <netdb.h>

#include <memory>
#include <string>

#include "base/descriptor.hpp"
#include "transport/aggregation/frames.hpp"

namespace tutti::aggregation {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

/// Those of HOST:PORT, or [HOST]:PORT. Throws Error.
Addresses resolve(const std::string& endpoint);

/// One that never waits. Throws Error.
Descriptor make_socket(const addrinfo& address);

/// Has it send at once, and notice within a minute that its peer's host is gone.
void tune_socket(int socket);

/// Sends what the socket takes now. False if the connection is lost.
bool flush(int socket, Stream& output);

/// What has come, which may be nothing; it lasts until the thread's next call. Empty if the connection has ended.
std::optional<Bytes> read_some(int socket);

}  // namespace tutti::aggregation
