#pragma once

#include <string>
#include <string_view>

#include "transport/aggregation/frames.hpp"

namespace tutti::aggregation {

/// What a server and its jobs share. Each side proves that it has it by a keyed hash of the other's nonce, so it never
/// travels.
class Secret {
 public:
  /// White space around it, and a byte order mark, do not count. Throws Error if it is short or libsodium is missing.
  explicit Secret(std::string_view text);

  /// Throws Error, naming the file, also if other users may read it.
  static Secret read(const std::string& path);

  /// Of a greeting without its proof.
  template <class Greeting>
  Digest prove(const Greeting& greeting, const Digest& nonce) const {
    return sign(bytes_of(greeting).first(offsetof(Greeting, proof)), nonce);
  }

  template <class Greeting>
  bool confirms(const Greeting& greeting, const Digest& nonce) const {
    return are_equal(prove(greeting, nonce), greeting.proof);
  }

  static Digest random();

 private:
  Digest sign(Bytes message, const Digest& nonce) const;
  static bool are_equal(const Digest& one, const Digest& other);

  Digest key_{};
};

}  // namespace tutti::aggregation
