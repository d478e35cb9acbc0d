#include "transport/aggregation/secret.hpp"

#include <sys/stat.h>

#include "base/input_file.hpp"
#include "base/library.hpp"

namespace tutti::aggregation {
namespace {

constexpr std::size_t least_secret_bytes = 16;

struct Sodium {
  using Hash = int(void* digest, std::size_t digest_bytes, const void* message, unsigned long long bytes,
                   const void* key, std::size_t key_bytes);

  Library library{{"libsodium.so.23", "libsodium.so.26"}, "libsodium"};
  Hash* blake2b = library.find<Hash>("crypto_generichash");
  int (*compare)(const void*, const void*,
                 std::size_t) = library.find<int(const void*, const void*, std::size_t)>("sodium_memcmp");
  void (*randomize)(void*, std::size_t) = library.find<void(void*, std::size_t)>("randombytes_buf");
  int state = library.find<int()>("sodium_init")();
};

const Sodium& sodium() {
  static const Sodium loaded;
  if (loaded.state < 0) throw Error("libsodium cannot start");
  return loaded;
}

}  // namespace

Secret::Secret(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
  if (text.size() < least_secret_bytes)
    throw Error("it has under 16 characters; fill it with `head -c 32 /dev/urandom | base64`");
  sodium().blake2b(key_.data(), key_.size(), text.data(), text.size(), nullptr, 0);
}

Secret Secret::read(const std::string& path) try {
  const std::string text = read_file(path, 4 * kib);
  struct stat status {};
  if (stat(path.c_str(), &status) == 0 && (status.st_mode & S_IRWXO) != 0)
    throw Error("every user may read or change it; run `chmod o= FILE`");
  return Secret(text);
} catch (const Error& error) {
  throw Error("the secret in '" + path + "' cannot be used: " + error.what());
}

Digest Secret::random() {
  Digest digest;
  sodium().randomize(digest.data(), digest.size());
  return digest;
}

/// Hello and Welcome differ in length, so the proof of one is never valid for the other.
Digest Secret::sign(Bytes message, const Digest& nonce) const {
  std::vector<std::byte> whole(nonce.begin(), nonce.end());
  whole.insert(whole.end(), message.begin(), message.end());
  Digest digest;
  sodium().blake2b(digest.data(), digest.size(), whole.data(), whole.size(), key_.data(), key_.size());
  return digest;
}

bool Secret::are_equal(const Digest& one, const Digest& other) {
  return sodium().compare(one.data(), other.data(), one.size()) == 0;
}

}  // namespace tutti::aggregation
