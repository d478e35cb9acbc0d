#include "mpi/call/decoded_call.hpp"

#include <algorithm>
#include <tuple>

namespace tutti::mpi {

bool DecodedCall::find_communicator() {
  if (communicator == nullptr) communicator = runtime->communicators.find(comm);
  if (communicator == nullptr) mistake = result_of(abi.err_comm);
  return communicator != nullptr;
}

void DecodedCall::decode() try {
  if (std::exchange(is_decoded_, true)) return;
  if (!signature.is_collective()) return decode_transfer<Lookup::full>();
  if (communicator->refusal == Refusal::null_communicator) return void(mistake = Result::bad_argument);

  const Communicator::Sizes sizes = communicator->is_shared ? Communicator::Sizes(comm) : communicator->sizes;
  rank = sizes.rank;
  size = sizes.size;
  remote_size = sizes.remote_size;
  signature.kind == Kind::collective ? decode_collective<Lookup::full>() : decode_neighbourhood();
} catch (const Error& error) {
  mistake = error.result;
  failure = (per_thread<std::string, DecodedCall>() = error.what()).c_str();
} catch (const std::bad_alloc&) {
  mistake = Result::no_memory;
}

void DecodedCall::decode_neighbourhood() {
  auto& known = communicator->is_shared ? per_thread<std::optional<Neighbours>>() : communicator->neighbours;
  if (!known || communicator->is_shared) known.emplace(comm);

  const auto decode_edges = [&](Side& side, const Signature::Side& at, const std::vector<Neighbours::Edge>& edges) {
    if (std::ranges::count(edges, abi.proc_null, &Neighbours::Edge::rank) == std::ssize(edges)) return Blocks{};
    if (at.shape != Shape::one) side.edges = &edges;
    return decode_side<Lookup::full>(side, at, at.buffer, narrow<int>(edges.size()));
  };
  data.send = decode_edges(send, signature.send, known->destinations);
  data.receive = decode_edges(receive, signature.receive, known->sources);
}

Result DecodedCall::call_native() const {
  // A function takes no notice of further arguments.
  void* const code = native.library.functions[symbol];
  const auto call = [&](auto... each) { return reinterpret_cast<int (*)(decltype(each)...)>(code)(each...); };
  return result_of(std::apply(call, words));
}

int DecodedCall::defer_error(Result error, CommHandle its_comm) {
  const int code = error_code_of(error);
  if (error < Result::ok && deferred_error == success) {
    deferred_error = code;
    comm = comm_for_errors(its_comm);
  }
  return code;
}

}  // namespace tutti::mpi
