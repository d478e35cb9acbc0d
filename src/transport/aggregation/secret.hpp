#pragma once

#include <string>
#include <string_view>

#include "transport/aggregation/frames.hpp"

namespace tutti::aggregation {

/// The key that a server and its jobs share. Each side proves that it has the key by a keyed hash of the other's nonce,
/// so the key is never sent.
class Secret {
 public:
  /// White space around `text`, and a byte order mark, are ignored. Throws Error if it is too short or libsodium is
  /// missing.
  explicit Secret(std::string_view text);

  /// Throws Error, naming the file, also if other users may read it.
  static Secret read(const std::string& path);

  /// The keyed hash of the nonce and of a Hello or Welcome, up to its `proof` field.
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
