#pragma once

#include <netdb.h>

#include <memory>
#include <string>

#include "base/descriptor.hpp"
#include "transport/aggregation/frames.hpp"

namespace tutti::aggregation {

using Addresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

/// The addresses of HOST:PORT, or [HOST]:PORT. Throws Error.
Addresses resolve(const std::string& endpoint);

/// A nonblocking socket. Throws Error.
Descriptor make_socket(const addrinfo& address);

/// Sets TCP_NODELAY, and keep-alive options that detect a dead peer within a minute.
void tune_socket(int socket);

/// Sends what the socket takes now. False if the connection is lost.
bool flush(int socket, Stream& output);

/// The bytes that have arrived, possibly none, valid until the thread's next call. No value if the connection has
/// ended.
std::optional<Bytes> read_some(int socket);

}  // namespace tutti::aggregation
