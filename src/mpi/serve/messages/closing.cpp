#include "mpi/serve/messages/closing.hpp"

#include "mpi/serve/serve.hpp"
#include "native/byte_count.hpp"
#include "stand_in/serve.hpp"

namespace tutti::mpi {
namespace {

using Lock = progress::Progress::Lock;

/// The MPI's receive in place of a posted one of Tutti's. It takes bytes, since the datatype may have been freed.
class MovedReceive final : public progress::Operation {
 public:
  MovedReceive(CommHandle comm, const p2p::Receive& posted) : comm_(comm), posted_(posted) {}

  Result cancel() override { return request_.cancel(); }
  void abandon() override { request_.abandon(); }

 private:
  void begin() override {
    const Buffer& data = posted_.data;
    if (!data.is_run()) packed_.resize(data.bytes);
    const p2p::Envelope& pattern = posted_.envelope;
    const ByteCount room(data.bytes);
    request_.post(completion, [&](RequestHandle* request) {
      return native.Irecv(data.is_run() ? data.data : packed_.data(), room.count, room.type, pattern.source,
                          pattern.tag == p2p::any ? abi.any_tag : pattern.tag, comm_, request);
    });
  }

  bool advance() override {
    if (!request_.is_pending()) return true;
    Status status;
    if (!request_.test(completion, &status)) return false;
    read_status(&status, completion);
    if (!completion.is_cancelled) posted_.data.write(0, packed_.data(), std::min(completion.bytes, packed_.size()));
    return true;
  }

  CommHandle comm_;
  const p2p::Receive& posted_;
  std::vector<std::byte> packed_;
  NativeRequest request_;
};

class WithFallback final : public progress::Operation {
 public:
  WithFallback(const DecodedCall& call, const MessageRoute& route, progress::Owned<> own, progress::Owned<> fallback)
      : lifetime_(route.comm->lifetime),
        receiver_(route.destination >= 0 ? route.destination : node_messages->endpoint.rank()),
        context_(route.comm->context),
        device_(call.data.send.first.device),
        own_(std::move(own)),
        native_(std::move(fallback)) {
    if (route.destination < 0) pattern_ = route.pattern(call);
  }

  bool test_as_orphan() override { return chosen_->test_as_orphan() && test(); }
  Result cancel() override { return cancel_through(*chosen_); }
  bool stays_cancellable() const override { return chosen_->stays_cancellable(); }
  void abandon() override {
    own_->abandon();
    native_->abandon();
  }
  bool needs_polling() const override { return chosen_->needs_polling(); }

 private:
  void begin() override {
    p2p::Endpoint& endpoint = node_messages->endpoint;
    const bool is_own = !endpoint.is_closed(context_, receiver_) || (pattern_ && endpoint.probe(*pattern_) != nullptr);
    if (!is_own && device_ != nullptr) device_->fill();
    (chosen_ = is_own ? own_.get() : native_.get())->start();
    if (!is_own && !pattern_) endpoint.wake(receiver_);
  }

  bool advance() override {
    if (!chosen_->test()) return false;
    completion = chosen_->completion;
    return true;
  }

  std::shared_ptr<void> lifetime_;
  int receiver_;
  std::uint64_t context_;
  std::optional<p2p::Envelope> pattern_;  ///< of a receive
  DeviceMemory* device_;
  progress::Owned<> own_;
  progress::Owned<> native_;
  progress::Operation* chosen_ = own_.get();
};

}  // namespace

void close_inbox(CommHandle handle, const MessageComm& comm) {
  p2p::Endpoint& endpoint = node_messages->endpoint;
  {
    const Lock lock(runtime->progress);
    if (endpoint.is_closed(comm.context, endpoint.rank())) return;
    for (const int sender : comm.addresses->local_members()) {
      if (sender != endpoint.rank()) endpoint.ask_to_close(sender, comm.context);
    }
  }
  runtime->progress.wait_until(true, [&] {
    const Lock lock(runtime->progress);
    return endpoint.are_closes_answered();
  });
  const Lock lock(runtime->progress);
  for (p2p::Receive* receive : endpoint.close(comm.context)) {
    progress::Owned<> moved(new MovedReceive(handle, *receive));
    moved->start();
    receive->delegate_to(std::move(moved));
  }
  runtime->progress.sweep_passive_orphans();
}

progress::Owned<> with_fallback(DecodedCall& call, const MessageRoute& route, progress::Owned<> own) {
  // A wildcard may get a stand-in.
  const Result result = may_meet_stand_in(call) ? serve_message(call) : Result::declined;
  require(static_cast<int>(result == Result::declined ? call.call_native() : result), call.signature.name);
  return progress::Owned<>(new WithFallback(call, route, std::move(own), take_operation(call)));
}

}  // namespace tutti::mpi
