#include "memory/handover.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <string>

#include "base/agree.hpp"
#include "base/error.hpp"
#include "memory/descriptor_socket.hpp"

namespace tutti {

FileOffer offer_file(int descriptor) {
  struct stat file {};
  fstat(descriptor, &file);
  return {getpid(), descriptor, file.st_dev, file.st_ino};
}

Descriptor open_through_proc(const FileOffer& offer) {
  const std::string path = "/proc/" + std::to_string(offer.process) + "/fd/" + std::to_string(offer.descriptor);
  // In another PID namespace the path names a stranger's file, which must not even be opened.
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !offer.describes(file)) return Descriptor();
  return Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
}

namespace {

/// Rank 0 sends `offered` to each rank that `wants` it. A rank blocks on a socket only after all have agreed that its
/// counterpart has done its part.
Descriptor fetch_through_socket(Bootstrap& group, const FileOffer& offer, bool wants, bool allowed) {
  const bool leads = group.rank() == 0;
  Descriptor socket;
  SocketName name{};
  agree(group, [&] {
    if (leads) socket = listen_anonymously(name);
  });
  name = group.allgather(name).front();
  agree(group, [&] {
    if (wants && !allowed) throw Error("cannot reach the shared memory of the node's first rank");
    if (wants) socket = connect_to(name);
  });
  agree(group, [&] {
    if (leads) send_to_all_waiting(socket, offer.descriptor);
  });
  Descriptor received;
  agree(group, [&] {
    if (!wants) return;
    received = receive_descriptor(socket);
    struct stat file {};
    if (fstat(received.get(), &file) != 0 || !offer.describes(file)) throw Error("received the wrong shared memory");
  });
  return received;
}

}  // namespace

Segment share_segment(Bootstrap& group, std::size_t bytes, HandoverRoutes routes) {
  const bool leads = group.rank() == 0;
  std::optional<Segment> segment;
  agree(group, [&] {
    if (leads) segment.emplace(Segment::create(bytes));
  });
  const FileOffer offer = group.allgather(leads ? offer_file(segment->descriptor()) : FileOffer{}).front();

  Descriptor file = !leads && routes.proc ? open_through_proc(offer) : Descriptor();
  const bool wants = !leads && !file;
  const std::vector<char> wanting = group.allgather<char>(wants);
  if (std::count(wanting.begin(), wanting.end(), 1) > 0) {
    Descriptor received = fetch_through_socket(group, offer, wants, routes.socket);
    if (wants) file = std::move(received);
  }
  agree(group, [&] {
    if (!leads) segment.emplace(std::move(file), bytes);
  });
  return std::move(*segment);
}

}  // namespace tutti
