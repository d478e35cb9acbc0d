#include "native/merging.hpp"

#include "native/bootstrap.hpp"
#include "native/byte_count.hpp"

namespace tutti::mpi {
namespace {

template <class Start>
void transfer_bytes(Start start, CommHandle comm, int peer, void* data, std::size_t bytes) {
  const ByteCount all(bytes);
  RequestHandle request{};
  require(start(data, all.count, all.type, peer, merging_tag, comm, &request), "a transfer of results");
  NativeBootstrap::await(request, {});
}

void send_whole(CommHandle comm, int peer, Encoder encode) {
  std::vector<std::byte> message = encode(peer);
  std::uint64_t bytes = message.size();
  transfer_bytes(native.Isend, comm, peer, &bytes, sizeof bytes);
  transfer_bytes(native.Isend, comm, peer, message.data(), bytes);
}

void receive_whole(CommHandle comm, int peer, Absorber absorb) {
  std::uint64_t bytes = 0;
  transfer_bytes(native.Irecv, comm, peer, &bytes, sizeof bytes);
  std::vector<std::byte> message(bytes);
  transfer_bytes(native.Irecv, comm, peer, message.data(), bytes);
  absorb(peer, message);
}

int parent_of(int rank) { return rank & (rank - 1); }

std::vector<int> children_of(const NativeBootstrap& ranks) {
  std::vector<int> children;
  for (int distance = 1; (ranks.rank() & distance) == 0 && ranks.rank() + distance < ranks.size(); distance *= 2)
    children.push_back(ranks.rank() + distance);
  return children;
}

}  // namespace

void merge_up(CommHandle comm, Encoder encode, Absorber absorb) {
  const NativeBootstrap ranks(comm);
  for (const int child : children_of(ranks)) receive_whole(comm, child, absorb);
  if (ranks.rank() > 0) send_whole(comm, parent_of(ranks.rank()), encode);
}

void spread_down(CommHandle comm, Encoder encode, Absorber absorb) {
  const NativeBootstrap ranks(comm);
  if (ranks.rank() > 0) receive_whole(comm, parent_of(ranks.rank()), absorb);
  for (const int child : children_of(ranks)) send_whole(comm, child, encode);
}

}  // namespace tutti::mpi
