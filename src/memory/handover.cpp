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
namespace {

/// What rank 0 tells the others about its segment.
struct Offer {
  pid_t process;
  int descriptor;
  dev_t device;
  ino_t inode;

  bool describes(const struct stat& file) const { return file.st_dev == device && file.st_ino == inode; }
};

Offer offer_for(const Segment& segment) {
  struct stat file {};
  fstat(segment.descriptor(), &file);
  return {getpid(), segment.descriptor(), file.st_dev, file.st_ino};
}

Descriptor open_through_proc(const Offer& offer) {
  const std::string path = "/proc/" + std::to_string(offer.process) + "/fd/" + std::to_string(offer.descriptor);
  // In another PID namespace the path names a stranger's file, which must not even be opened.
  struct stat file {};
  if (stat(path.c_str(), &file) != 0 || !offer.describes(file)) return Descriptor();
  return Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
}

/// Rank 0 sends `offered` to each rank that `wants` it. A rank blocks on a socket only after all have agreed that its
/// counterpart has done its part.
Descriptor fetch_through_socket(Bootstrap& group, const Offer& offer, bool wants, bool allowed) {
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
  const Offer offer = group.allgather(leads ? offer_for(*segment) : Offer{}).front();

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
