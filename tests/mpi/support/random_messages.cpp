// Each rank takes its parts in the order of one list, so no blocking call can wait for a later one, and the order says
// which message each receive must get. A receive from any source names a tag that only its own message has.
#include "mpi/support/random_messages.hpp"

#include <deque>

#include "mpi/support/random_calls.hpp"
#include "native/lookup.hpp"

namespace tutti::mpi_test {
namespace {

constexpr int attached_bytes = 16 << 20;
constexpr int most_buffered_bytes = 20'000;
constexpr int shared_tags = 3;

struct DrawnMessage {
  int source;
  int destination;
  int tag;
  int bytes;
  std::uint64_t seed;
  int source_asked;
  int tag_asked;
};

/// A send or a receive of this rank's.
struct OwnPart {
  DrawnMessage message;
  bool is_receive;
  Bytes data;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Status status{};
};

void start_send(OwnPart& part, int way, MPI_Comm comm) {
  const DrawnMessage& message = part.message;
  const auto call = [&](auto* function, auto... request) {
    function(part.data.data(), message.bytes, MPI_BYTE, message.destination, message.tag, comm, request...);
  };
  // The first of each three is buffered.
  if (way % 3 == 0 && message.bytes > most_buffered_bytes) ++way;
  if (way < 3 && message.source == message.destination) way += 3;
  if (way < 3) return call(std::array{MPI_Bsend, MPI_Send, MPI_Ssend}[way]);
  call(std::array{MPI_Ibsend, MPI_Isend, MPI_Issend, MPI_Bsend_init, MPI_Send_init, MPI_Ssend_init}[way - 3],
       &part.request);
  if (way >= 6) MPI_Start(&part.request);
}

void start_receive(OwnPart& part, int way, MPI_Comm comm) {
  const DrawnMessage& message = part.message;
  const int room = static_cast<int>(part.data.size());
  const auto call = [&](auto* function, auto* result) {
    function(part.data.data(), room, MPI_BYTE, message.source_asked, message.tag_asked, comm, result);
  };
  MPI_Message matched = MPI_MESSAGE_NULL;
  MPI_Status probed{};
  int is_found = 0;
  if (way == 4) MPI_Probe(message.source_asked, message.tag_asked, comm, &probed);
  if (way == 5) MPI_Mprobe(message.source_asked, message.tag_asked, comm, &matched, &probed);
  while (way == 6 && is_found == 0) MPI_Iprobe(message.source_asked, message.tag_asked, comm, &is_found, &probed);
  while (way == 7 && is_found == 0)
    MPI_Improbe(message.source_asked, message.tag_asked, comm, &is_found, &matched, &probed);
  if (int count = 0; way >= 4 && (MPI_Get_count(&probed, MPI_BYTE, &count), count != message.bytes))
    fail("a probe has found " + std::to_string(count) + " bytes instead of " + std::to_string(message.bytes));

  if (way == 0 || way == 4) call(MPI_Recv, &part.status);
  if (way == 1 || way == 2 || way == 6) call(MPI_Irecv, &part.request);
  if (way == 3) call(MPI_Recv_init, &part.request), MPI_Start(&part.request);
  if (way == 5) MPI_Mrecv(part.data.data(), room, MPI_BYTE, &matched, &part.status);
  if (way == 7) MPI_Imrecv(part.data.data(), room, MPI_BYTE, &matched, &part.request);
}

void finish(OwnPart& part, bool polls) {
  for (int flag = part.request == MPI_REQUEST_NULL; flag == 0;)
    polls ? MPI_Test(&part.request, &flag, &part.status) : (flag = 1, MPI_Wait(&part.request, &part.status));
  if (part.request != MPI_REQUEST_NULL) MPI_Request_free(&part.request);
  if (!part.is_receive) return;
  const DrawnMessage& message = part.message;
  int count = 0;
  MPI_Get_count(&part.status, MPI_BYTE, &count);
  Bytes expected = random_bytes(message.seed, message.bytes);
  expected.resize(part.data.size());
  if (std::tuple(count, part.status.MPI_SOURCE, part.status.MPI_TAG) !=
          std::tuple(message.bytes, message.source, message.tag) ||
      part.data != expected) {
    fail("instead of " + std::to_string(message.bytes) + " bytes from rank " + std::to_string(message.source) + ", " +
         std::to_string(count) + " have come from rank " + std::to_string(part.status.MPI_SOURCE) + ". " +
         difference(part.data, expected));
  }
}

}  // namespace

AttachedBuffer::AttachedBuffer() {
  static std::array<char, attached_bytes> space;
  MPI_Buffer_attach(space.data(), attached_bytes);
}

AttachedBuffer::~AttachedBuffer() {
  void* address = nullptr;
  int bytes = 0;
  MPI_Buffer_detach(static_cast<void*>(&address), &bytes);
}

void exchange_random_messages(Random& random, MPI_Comm comm, int count, int largest_power, bool has_any_source) {
  const int rank = rank_in(comm);
  const int ranks = size_of(comm);
  std::deque<OwnPart> parts;
  for (int number = 0; number < count; ++number) {
    const int source = random.between(0, ranks - 1);
    const int destination = (source + random.between(ranks == 1 || random.one_in(8) ? 0 : 1, ranks - 1)) % ranks;
    // Wildcards begin midway.
    const bool is_from_any = random.one_in(4) && has_any_source && 3 * number > count;
    const int tag = random.between(0, shared_tags - 1) + (is_from_any ? shared_tags * (1 + number) : 0);
    const DrawnMessage message{source,
                               destination,
                               tag,
                               static_cast<int>(random_size(random, random.one_in(16) ? largest_power : 8)),
                               static_cast<std::uint64_t>(random.between(0, 1 << 30)),
                               is_from_any ? MPI_ANY_SOURCE : source,
                               random.one_in(3) && !is_from_any ? MPI_ANY_TAG : tag};
    const int send_way = random.between(0, 8);
    const int receive_way = random.between(0, 7);
    if (rank == source)
      start_send(parts.emplace_back(OwnPart{message, false, random_bytes(message.seed, message.bytes)}), send_way,
                 comm);
    if (rank == destination)
      start_receive(parts.emplace_back(OwnPart{message, true, Bytes(message.bytes + 3)}), receive_way, comm);
    if (random.one_in(64)) random.one_in(2) ? TUTTI_NATIVE(Barrier)(comm) : MPI_Barrier(comm);
  }
  const bool polls = random.one_in(2);
  for (OwnPart& part : parts) finish(part, polls);
  // The next list uses the same tags.
  MPI_Barrier(comm);
}

}  // namespace tutti::mpi_test
