#include "mpi/face/profile/merging.hpp"

#include "mpi/face/requests/message.hpp"

namespace tutti::mpi {

void merge_up(MPI_Comm comm, FunctionRef<std::vector<std::byte>()> encode,
              FunctionRef<void(std::span<const std::byte>)> absorb) {
  const HostBootstrap ranks(comm);
  std::vector<std::byte> message;
  const auto transfer = [&](auto start, int peer, void* data, std::size_t bytes) {
    const HostBytes all(bytes);
    MPI_Request request{};
    require(start(data, all.count, all.type, peer, 0, comm, &request), "a transfer of the profile");
    HostBootstrap::await(request, {});
  };
  for (int distance = 1; distance < ranks.size(); distance *= 2) {
    const bool sends = (ranks.rank() & distance) != 0;
    const int peer = ranks.rank() ^ distance;
    if (peer >= ranks.size()) continue;
    if (sends) message = encode();
    std::uint64_t bytes = message.size();
    if (sends) {
      transfer(host.Isend, peer, &bytes, sizeof bytes);
      return transfer(host.Isend, peer, message.data(), bytes);
    }
    transfer(host.Irecv, peer, &bytes, sizeof bytes);
    message.resize(bytes);
    transfer(host.Irecv, peer, message.data(), bytes);
    absorb(message);
  }
}

std::vector<std::byte> spread_down(MPI_Comm comm, std::vector<std::byte> message) {
  constexpr std::size_t most_piece_bytes = 256 * mib;
  HostBootstrap ranks(comm);
  std::uint64_t bytes = message.size();
  ranks.broadcast(std::span(&bytes, 1));
  message.resize(bytes);
  for (std::size_t done = 0; done < bytes; done += most_piece_bytes)
    ranks.broadcast(std::span(message).subspan(done, std::min(bytes - done, most_piece_bytes)));
  return message;
}

}  // namespace tutti::mpi
