#include "stand_in/receiving.hpp"

#include "native/byte_count.hpp"
#include "stand_in/stand_ins.hpp"

namespace tutti::mpi {

void Receiving::prepare(const Pattern& pattern, const Buffer& data) {
  pattern_ = pattern;
  data_.keep(data);
  landing_ = data.is_run() ? data.data : bounce_.reserve(data.bytes);
}

void Receiving::make_persistent(Completion& completion) {
  const ByteCount room(data_.bytes);
  completion.take(result_of(obtain_request(persistent_, [&](RequestHandle* request) {
    return native.Recv_init(landing_, room.count, room.type, pattern_.source, pattern_.tag, pattern_.comm, request);
  })));
}

void Receiving::start(Completion& completion, UnexpectedQueue& unexpected_queue, bool is_shared) {
  // MPICH 4.0's own would have another source and tag.
  if (pattern_.source == abi.proc_null) {
    completion = {.result = completion.result, .has_message = true, .source = abi.proc_null, .tag = abi.any_tag};
    return;
  }
  if (data_.is_run()) landing_ = is_shared ? bounce_.reserve(data_.bytes) : data_.data;
  if (!unexpected_queue.is_empty()) [[unlikely]] {
    if (const std::optional<Matched> matched = unexpected_queue.take(pattern_)) return start_with(completion, *matched);
  }
  if (persistent_ != abi.null_request && !is_shared) {
    request_.start(completion, persistent_);
    return;
  }
  request_.post(completion, [&](RequestHandle* request) {
    const ByteCount room(data_.bytes);
    return native.Irecv(landing_, room.count, room.type, pattern_.source, pattern_.tag, pattern_.comm, request);
  });
}

void Receiving::start_with(Completion& completion, Matched matched) {
  if (matched.message != abi.null_message) {
    const ByteCount room(data_.bytes);
    request_.post(completion, [&](RequestHandle* request) {
      return native.Imrecv(landing_, room.count, room.type, &matched.message, request);
    });
    return;
  }
  completion = matched.envelope;
  if (accept(completion, matched.content)) return;
  data_.write(0, reinterpret_cast<const std::byte*>(&matched.content), std::min(sizeof(StandIn), data_.bytes));
  fit(completion, sizeof(StandIn));
}

void Receiving::adopt(Completion& completion) {
  if (data_.bytes >= sizeof(StandIn) && completion.bytes == sizeof(StandIn)) {
    StandIn bytes;
    std::memcpy(&bytes, landing_, sizeof bytes);
    if (accept(completion, bytes)) return;
  }
  if ((!data_.is_run() || landing_ != data_.data) && !completion.is_cancelled && completion.bytes > 0)
    data_.write(0, landing_, std::min(completion.bytes, data_.bytes));
}

bool Receiving::accept(Completion& completion, const StandIn& bytes) {
  ChunkedMessages& carrier = stand_ins->chunked_messages();
  const std::optional<std::size_t> sent_bytes = carrier.length_of(bytes);
  if (!sent_bytes) return false;
  ticket_ = carrier.accept(bytes, data_, landing_ != data_.data);
  fit(completion, *sent_bytes);
  return true;
}

bool Receiving::has_all_chunks() { return !ticket_ || stand_ins->chunked_messages().advance(ticket_); }

void Receiving::fit(Completion& completion, std::size_t sent_bytes) const {
  completion.bytes = std::min(sent_bytes, data_.bytes);
  if (sent_bytes > data_.bytes) completion.take(Result::truncated);
}

void Receiving::reset() {
  bounce_.trim();
  discard(persistent_);
}

}  // namespace tutti::mpi
