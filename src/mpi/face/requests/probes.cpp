// Probes, which must give the length of the message behind a request to send.

#include "mpi/face/requests/entry.hpp"
#include "mpi/face/requests/messages.hpp"

namespace tutti::mpi {
namespace {

constexpr int unanswered = -1;

/// Each function looks once, and tells whether the call has ended.
struct Probe {
  UnexpectedQueue& unexpected_queue;
  const Addresses& addresses;
  Pattern pattern;
  bool may_block;  ///< inside the host, since nothing else needs this rank
  MPI_Status status{};
  int code = MPI_SUCCESS;

  bool look() {
    const Matched* matched = unexpected_queue.find(pattern);
    if (matched == nullptr) {
      int found = may_block ? 1 : unanswered;
      code = may_block ? host.Probe(pattern.source, pattern.tag, pattern.comm, &status)
                       : host.Iprobe(pattern.source, pattern.tag, pattern.comm, &found, &status);
      code = code_by_result(code, found != unanswered);
      if (code != MPI_SUCCESS || found == 0) return code != MPI_SUCCESS;
      if (!unexpected_queue.may_be_rts(status, addresses)) return true;
      unexpected_queue.fetch({pattern.comm, pattern.serial, status.MPI_SOURCE, status.MPI_TAG}, addresses);
      matched = unexpected_queue.find(pattern);
    }
    if (matched != nullptr) status = matched->status;
    return matched != nullptr;
  }

  bool seize(MPI_Message& handle) {
    std::optional<Matched> matched = unexpected_queue.take(pattern);
    if (!matched) {
      matched = {pattern.comm, pattern.serial};
      MPI_Message& message = matched->message = host.null_message;
      int found = unanswered;
      code = may_block ? host.Mprobe(pattern.source, pattern.tag, pattern.comm, &message, &matched->status)
                       : host.Improbe(pattern.source, pattern.tag, pattern.comm, &found, &message, &matched->status);
      code = code_by_result(code, found == 0 || message != host.null_message);
      if (code != MPI_SUCCESS || found == 0) return code != MPI_SUCCESS;
      unexpected_queue.open(*matched, addresses);
    }
    status = matched->status;
    handle = unexpected_queue.lend(*matched);
    return true;
  }
};

}  // namespace

int probe_message(const Message& wanted, int* flag, MPI_Message* handle, MPI_Status* status) {
  if (!has_envelopes() || !is_valid(status)) return declined;
  return enter(wanted.comm, [&](Runtime& state, Fault&) {
    Communicator* communicator = state.communicators.find(wanted.comm);
    if (communicator == nullptr) return MPI_ERR_COMM;
    if (flag == nullptr && is_revoked(wanted.comm)) return declined;
    Requests& requests = state.requests;
    std::optional<Requests::Turn> turn(requests);
    const Addresses& addresses = state.communicators.addresses(*communicator, wanted.comm);
    if (!requests.carriers().may_bring(addresses, wanted.peer)) return declined;
    const bool may_block = flag == nullptr && requests.is_quiet() && !requests.is_busy();
    turn.reset();

    Probe probe{*requests.unexpected_queue(),
                addresses,
                {wanted.comm, communicator->serial, wanted.peer, wanted.tag},
                may_block};
    const auto look = [&] { return handle != nullptr ? probe.seize(*handle) : probe.look(); };
    if (flag == nullptr) requests.wait_until(false, look);
    const bool is_found = (flag == nullptr || requests.attempt(look)) && probe.code == MPI_SUCCESS;
    if (flag != nullptr) *flag = is_found;
    if (is_found) hand_over(probe.status, status);
    return probe.code;
  });
}

}  // namespace tutti::mpi
