#include "mpi/face/profile/merging.hpp"

#include "mpi/face/host_bootstrap.hpp"
#include "mpi/face/host_bytes.hpp"
#include "mpi/face/requests/message.hpp"

namespace tutti::mpi {
namespace {

template <class Start>
void transfer_bytes(Start start, MPI_Comm comm, int peer, void* data, std::size_t bytes) {
  const HostBytes all(bytes);
  MPI_Request request{};
  require(start(data, all.count, all.type, peer, 0, comm, &request), "a transfer of the profile");
  HostBootstrap::await(request, {});
}

void send_whole(MPI_Comm comm, int peer, Encoder encode) {
  std::vector<std::byte> message = encode(peer);
  std::uint64_t bytes = message.size();
  transfer_bytes(host.Isend, comm, peer, &bytes, sizeof bytes);
  transfer_bytes(host.Isend, comm, peer, message.data(), bytes);
}

void receive_whole(MPI_Comm comm, int peer, Absorber absorb) {
  std::uint64_t bytes = 0;
  transfer_bytes(host.Irecv, comm, peer, &bytes, sizeof bytes);
  std::vector<std::byte> message(bytes);
  transfer_bytes(host.Irecv, comm, peer, message.data(), bytes);
  absorb(peer, message);
}

int parent_of(int rank) { return rank & (rank - 1); }

std::vector<int> children_of(const HostBootstrap& ranks) {
  std::vector<int> children;
  for (int distance = 1; (ranks.rank() & distance) == 0 && ranks.rank() + distance < ranks.size(); distance *= 2)
    children.push_back(ranks.rank() + distance);
  return children;
}

}  // namespace

void merge_up(MPI_Comm comm, Encoder encode, Absorber absorb) {
  const HostBootstrap ranks(comm);
  for (const int child : children_of(ranks)) receive_whole(comm, child, absorb);
  if (ranks.rank() > 0) send_whole(comm, parent_of(ranks.rank()), encode);
}

void spread_down(MPI_Comm comm, Encoder encode, Absorber absorb) {
  const HostBootstrap ranks(comm);
  if (ranks.rank() > 0) receive_whole(comm, parent_of(ranks.rank()), absorb);
  for (const int child : children_of(ranks)) send_whole(comm, child, encode);
}

}  // namespace tutti::mpi
