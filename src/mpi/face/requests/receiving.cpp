#include "mpi/face/requests/receiving.hpp"

#include <cstring>

#include "mpi/face/gpu/hooks.hpp"
#include "mpi/face/host_bytes.hpp"

namespace tutti::mpi {

void Receiving::prepare(const Pattern& pattern, const Buffer& data, Carriers carriers) {
  pattern_ = pattern;
  data_.keep(data);
  device_ = devices != nullptr ? incoming_end_of(data) : nullptr;
  carriers_ = carriers;
  landing_ = data.is_run() ? data.data : bounce_.reserve(data.bytes);
}

void Receiving::make_persistent(Outcome& outcome) {
  const HostBytes room(data_.bytes);
  outcome.take(obtain_request(&persistent_, [&](MPI_Request* request) {
    return host.Recv_init(landing_, room.count, room.type, pattern_.source, pattern_.tag, pattern_.comm, request);
  }));
}

void Receiving::start(Outcome& outcome, UnexpectedQueue* unexpected_queue, bool is_shared) {
  if (data_.is_run()) landing_ = is_shared ? bounce_.reserve(data_.bytes) : data_.data;
  if (unexpected_queue != nullptr && !unexpected_queue->is_empty()) [[unlikely]] {
    if (const std::optional<Matched> matched = unexpected_queue->take(pattern_)) return start_with(outcome, *matched);
  }
  if (persistent_ != host.null_request && !is_shared) {
    request_.start(outcome, persistent_);
    return;
  }
  request_.post(outcome, [&](MPI_Request* request) {
    const HostBytes room(data_.bytes);
    return host.Irecv(landing_, room.count, room.type, pattern_.source, pattern_.tag, pattern_.comm, request);
  });
}

void Receiving::start_with(Outcome& outcome, Matched matched) {
  if (matched.message != host.null_message) {
    const HostBytes room(data_.bytes);
    request_.post(outcome, [&](MPI_Request* request) {
      return host.Imrecv(landing_, room.count, room.type, &matched.message, request);
    });
    return;
  }
  outcome.status = matched.status;
  if (accept(outcome, matched.content)) return;
  data_.write(0, reinterpret_cast<const std::byte*>(&matched.content), std::min(sizeof(RequestToSend), data_.bytes));
  fit(outcome, sizeof(RequestToSend));
}

void Receiving::adopt(Outcome& outcome) {
  if (carriers_.exist() && data_.bytes >= sizeof(RequestToSend) && has_rts_messages_length(outcome.status)) {
    RequestToSend bytes;
    std::memcpy(&bytes, landing_, sizeof bytes);
    if (accept(outcome, bytes)) return;
  }
  if (data_.is_run() && landing_ == data_.data) return;
  int is_cancelled = 0;
  MPI_Count bytes = 0;
  host.Test_cancelled(&outcome.status, &is_cancelled);
  host.Get_elements_x(&outcome.status, host.byte_type, &bytes);
  if (is_cancelled == 0 && bytes > 0) data_.write(0, landing_, std::min<std::size_t>(bytes, data_.bytes));
}

bool Receiving::accept(Outcome& outcome, const RequestToSend& bytes) {
  const std::optional<std::size_t> sent_bytes =
      carriers_.accept(arrival_, bytes, data_, device_, landing_ != data_.data);
  if (sent_bytes) fit(outcome, *sent_bytes);
  return sent_bytes.has_value();
}

void Receiving::fit(Outcome& outcome, std::size_t sent_bytes) const {
  set_length(outcome.status, std::min(sent_bytes, data_.bytes));
  if (sent_bytes > data_.bytes) outcome.fail(MPI_ERR_TRUNCATE);
}

void Receiving::reset() {
  bounce_.trim();
  HostRequest::discard(persistent_);
}

}  // namespace tutti::mpi
