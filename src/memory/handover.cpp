#include "memory/handover.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <thread>

#include "base/error.hpp"
#include "base/random_key.hpp"
#include "memory/descriptor_socket.hpp"

namespace tutti {

FileOffer offer_file(int descriptor) {
  struct stat file {};
  fstat(descriptor, &file);
  return {getpid(), descriptor, file.st_dev, file.st_ino};
}

Descriptor open_through_proc(const FileOffer& offer) {
  const std::string path = "/proc/" + std::to_string(offer.process) + "/fd/" + std::to_string(offer.descriptor);
  // In another PID namespace the path names an unrelated process's file, which must not even be opened.
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !offer.describes(file)) return Descriptor();
  return Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
}

namespace {

struct Announcement {
  std::uint64_t key = 0;
  std::size_t host = 0;
  FileOffer file{};

  std::string socket_name() const { return "tutti-" + std::to_string(key); }
};

/// Identifies the node by its host name and boot id, since nodes may share a name, and containers share a kernel.
std::size_t host_digest() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  char boot[36] = {};
  const Descriptor file(open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  const ssize_t length = std::max<ssize_t>(read(file.get(), boot, sizeof boot), 0);
  return std::hash<std::string>{}(std::string(name).append(boot, length));
}

}  // namespace

Handover::Handover(Bootstrap& job, std::size_t bytes, HandoverRoutes routes) : job_(job) {
  Announcement announcement;
  if (job.rank() == 0) {
    announcement = {random_key(), host_digest()};
    try {
      announcement.file = offer_file(segment_.emplace(Segment::create(bytes)).descriptor());
      if (routes.socket) listener_ = try_listen(announcement.socket_name());
      if (listener_) start_serving();
    } catch (const Error&) {
      // The other ranks can do without the segment and the socket, and this rank tries again if it has no segment.
    }
  }
  job.broadcast(std::span(&announcement, 1));
  if (segment_) return;

  const bool is_near = routes.proc && announcement.host == host_digest();
  if (Descriptor file = is_near ? open_through_proc(announcement.file) : Descriptor()) {
    segment_.emplace(std::move(file), bytes);
  } else if (routes.socket) {
    obtain_over_socket(announcement.socket_name(), bytes);
  } else {
    throw Error("cannot reach the node's shared memory");
  }
}

Handover::~Handover() { job_.meanwhile = nullptr; }

void Handover::start_serving() {
  job_.meanwhile = [this, file = segment_->descriptor()] {
    try {
      if (listener_) send_to_all_waiting(listener_, file);
    } catch (const Error&) {
      listener_ = Descriptor();  // which ends the wait of those that have connected
    }
  };
}

void Handover::obtain_over_socket(const std::string& name, std::size_t bytes) {
  // The name's owner may be between binding and listening, and be waiting for a CPU there.
  constexpr int tries = 10'000;
  for (int tried = 0; tried < tries; ++tried) {
    if ((listener_ = try_listen(name))) {
      segment_.emplace(Segment::create(bytes));
      return start_serving();
    }
    if (Descriptor file = try_fetch(name)) {
      segment_.emplace(std::move(file), bytes);
      return;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  throw Error("the rank that has the node's shared memory does not listen");
}

}  // namespace tutti
