#include "stand_in/sending.hpp"

#include "native/byte_count.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {

void Sending::prepare(const Message& message, const Buffer& data, int destination, std::uint8_t real_bytes) {
  message_ = message;
  data_.keep(data);
  destination_ = destination;
  real_bytes_ = real_bytes;
  path = Path::Kind::unknown;
}

void Sending::make_persistent(Completion& completion) {
  is_persistent_ = true;
  const auto make = [&](auto init, RequestHandle& kept, const void* base, Count count, TypeHandle type) {
    return completion.take(result_of(obtain_request(kept, [&](RequestHandle* request) {
      return init(base, narrow<int>(count), type, message_.peer, message_.tag, message_.comm, request);
    })));
  };
  if (make(native.Send_init, plain_request_, message_.base, message_.count, message_.type))
    make(native.Send_init, stand_in_request_, &stand_in_, sizeof(StandIn), abi.byte_type);
}

bool Sending::post_stand_in(Completion& completion) {
  const auto post = [&](RequestHandle* request) {
    return native.Isend(&stand_in_, sizeof(StandIn), abi.byte_type, message_.peer, message_.tag, message_.comm,
                        request);
  };
  return is_persistent_ ? request_.start(completion, stand_in_request_) : request_.post(completion, post);
}

bool Sending::start_in_chunks(Completion& completion) {
  may_be_cancelled_ = false;
  path = Path::Kind::unknown;
  if (destination_ < 0) return false;
  ChunkedMessages& carrier = stand_ins->chunked_messages();
  const ChunkedMessages::Ticket ticket = carrier.describe(stand_in_, destination_, data_, real_bytes_);
  if (!ticket) return false;
  if (stand_ins->pipelined == nullptr) path = Path::Kind::compressed;
  // A message that comes the other way can be received meanwhile only once its stand-in has been seen.
  if (post_stand_in(completion)) carrier.dispatch(ticket_ = ticket, [] { stand_ins->test_next_watched(); });
  return true;
}

void Sending::start(Completion& completion, bool copies) {
  if (start_in_chunks(completion)) return;
  data_.fill();
  if (is_persistent_) {
    request_.start(completion, plain_request_);
    return;
  }
  request_.post(completion, [&](RequestHandle* request) {
    const auto& [base, count, type, peer, tag, comm] = message_;
    if (!copies && std::in_range<int>(count))
      return native.Isend(base, static_cast<int>(count), type, peer, tag, comm, request);

    std::byte* packed = !copies && data_.is_run() ? data_.data : copy_.reserve(data_.bytes);
    copy({packed, data_.bytes}, data_, 0, data_.bytes);
    const ByteCount bytes(data_.bytes);
    return native.Isend(packed, bytes.count, bytes.type, peer, tag, comm, request);
  });
}

bool Sending::advance(Completion& completion) {
  if (request_.is_pending()) {
    Status status;
    if (!request_.test(completion, &status)) return false;
    int is_cancelled = 0;
    if (may_be_cancelled_) native.Test_cancelled(&status, &is_cancelled);
    if (is_cancelled != 0) {
      completion.is_cancelled = true;
      ticket_.reset();
    }
  }
  return !ticket_ || stand_ins->chunked_messages().advance(ticket_);
}

Result Sending::cancel() {
  may_be_cancelled_ = true;
  return request_.cancel();
}

void Sending::reset() {
  copy_.trim();
  if (!std::exchange(is_persistent_, false)) return;
  discard(plain_request_);
  discard(stand_in_request_);
}

}  // namespace tutti::mpi
