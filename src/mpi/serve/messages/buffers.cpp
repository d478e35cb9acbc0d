#include "mpi/serve/messages/buffers.hpp"

#include "mpi/runtime/node_messages.hpp"
#include "mpi/serve/serve.hpp"
#include "progress/all_of.hpp"

namespace tutti::mpi {
namespace {

using Lock = progress::Progress::Lock;

p2p::BufferedSends& buffered_sends() { return node_messages->endpoint.buffered_sends(); }

/// It ends with the sends that have used a buffer so far.
class Flush final : public progress::Operation {
 public:
  explicit Flush(std::uint64_t buffer) {
    const Lock lock(runtime->progress);
    mark_ = buffered_sends().mark(buffer);
    activate();
  }

 private:
  void begin() override {}
  bool advance() override { return buffered_sends().have_ended(mark_); }

  p2p::BufferedSends::Key mark_;
};

Result attach(DecodedCall& call, std::uint64_t buffer) {
  if (const Result result = call.call_native(); result != Result::ok) return result;
  if (buffer != 0) {
    const Lock lock(runtime->progress);
    buffered_sends().attach(buffer);
  } else {
    // Each MPI's MPI_BUFFER_AUTOMATIC is a small number.
    const bool is_automatic = call.words[0] != 0 && std::abs(static_cast<Aint>(call.words[0])) < 256;
    node_messages->attached_bytes = is_automatic ? INT64_MAX : call.count(1);
  }
  return Result::ok;
}

Result start_flush(DecodedCall& call, std::uint64_t buffer) {
  if (const Result result = call.call_native(); result != Result::ok) return result;
  progress::Owned<progress::AllOf> both(new progress::AllOf);
  both->parts.push_back(take_operation(call));
  both->parts.emplace_back(new Flush(buffer));
  both->activate();
  call.operation = std::move(both);
  return Result::ok;
}

}  // namespace

Result serve_buffer(DecodedCall& call) {
  using enum Function;
  std::uint64_t buffer = 0;
  if (call.signature.comm >= 0) {
    const MessageComm* comm = runtime->message_comms->find(call.comm);
    if (comm == nullptr || comm->context == 0) return Result::declined;
    buffer = comm->context;
  }
  if (call.function == Buffer_attach || call.function == Comm_attach_buffer) return attach(call, buffer);
  if (call.signature.mode == Mode::nonblocking) return start_flush(call, buffer);

  const progress::Owned<> flush(new Flush(buffer));
  runtime->progress.wait_until(true, [&] {
    const Lock lock(runtime->progress);
    return flush->test();
  });
  if (const Result result = call.call_native(); result != Result::ok) return result;
  if (call.function == Buffer_detach) node_messages->attached_bytes = 0;
  const Lock lock(runtime->progress);
  if (call.function == Comm_detach_buffer) buffered_sends().detach(buffer);
  return Result::ok;
}

}  // namespace tutti::mpi
