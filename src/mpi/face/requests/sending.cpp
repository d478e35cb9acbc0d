#include "mpi/face/requests/sending.hpp"

#include "mpi/face/gpu/hooks.hpp"
#include "mpi/face/host_bytes.hpp"
#include "mpi/face/profile/hooks.hpp"
#include "mpi/face/runtime.hpp"

namespace tutti::mpi {

void Sending::prepare(const Message& message, const Buffer& data, Outbound* outbound, int receiver) {
  message_ = message;
  data_.keep(data);
  device_ = devices != nullptr ? outgoing_end_of(data) : nullptr;
  outbound_ = outbound;
  receiver_ = data.bytes >= Outbound::least_bytes ? receiver : -1;
  far_rank_ = -1;
}

void Sending::make_persistent(Outcome& outcome) {
  is_persistent_ = true;
  const auto make = [&](MPI_Request* kept, const void* base, MPI_Count count, MPI_Datatype type) {
    return outcome.take(obtain_request(kept, [&](MPI_Request* request) {
      return host.Send_init(base, static_cast<int>(count), type, message_.peer, message_.tag, message_.comm, request);
    }));
  };
  if (make(&plain_, message_.base, message_.count, message_.type))
    make(&sealed_, &outgoing_.rts, sizeof(RequestToSend), host.byte_type);
}

bool Sending::post_rts(Outcome& outcome) {
  const auto post = [&](MPI_Request* request) {
    return host.Isend(&outgoing_.rts, sizeof(RequestToSend), host.byte_type, message_.peer, message_.tag, message_.comm,
                      request);
  };
  return is_persistent_ ? request_.start(outcome, sealed_) : request_.post(outcome, post);
}

bool Sending::ship(Outcome& outcome) {
  Requests& requests = runtime->requests;
  if (device_ != nullptr) device_->fill();
  CompressedMessages::Header header;
  const CompressedMessages::Ticket load =
      requests.compressed_messages()->describe(header, far_rank_, data_, real_bytes_);
  if (!load) return false;
  outgoing_.rts = std::bit_cast<RequestToSend>(header);
  if (profiler != nullptr) note_compression();
  // What comes the other way can be expanded meanwhile only once its request to send has been seen.
  if (post_rts(outcome)) {
    load_ = load;
    requests.compressed_messages()->dispatch(load, [&] { requests.look_at_watched(); });
  }
  return true;
}

bool Sending::describe(Outcome& outcome, Presence presence) {
  may_be_cancelled_ = is_consigned_ = false;
  if (far_rank_ >= 0) return ship(outcome);
  is_consigned_ = receiver_ >= 0 && outbound_->describe(outgoing_, receiver_, message_.tag, data_, presence, device_);
  if (!is_consigned_) {
    if (device_ != nullptr) device_->fill();
    return false;
  }
  if (profiler != nullptr) note_send_descriptor();
  if (post_rts(outcome)) {
    outbound_->dispatch(outgoing_, presence);
  } else {
    outbound_->withdraw(outgoing_);
  }
  return true;
}

void Sending::start(Outcome& outcome, Presence presence) {
  if (describe(outcome, presence)) return;
  if (is_persistent_) {
    request_.start(outcome, plain_);
    return;
  }
  request_.post(outcome, [&](MPI_Request* request) {
    const auto& [base, count, type, peer, tag, comm] = message_;
    if (presence != Presence::hurries && std::in_range<int>(count))
      return host.Isend(base, static_cast<int>(count), type, peer, tag, comm, request);
    std::byte* packed = presence != Presence::hurries && data_.is_run() ? data_.data : copy_.reserve(data_.bytes);
    copy({packed, data_.bytes}, data_, 0, data_.bytes);
    const HostBytes bytes(data_.bytes);
    return host.Isend(packed, bytes.count, bytes.type, peer, tag, comm, request);
  });
}

bool Sending::advance(Outcome& outcome, MPI_Status& status) {
  if (request_.is_pending()) {
    if (!request_.test(outcome, status)) return false;
    int is_cancelled = 0;
    if (may_be_cancelled_) host.Test_cancelled(&status, &is_cancelled);
    if (is_cancelled != 0 && is_consigned_) outbound_->withdraw(outgoing_);
    if (is_cancelled != 0) load_.reset();
  }
  return load_ ? runtime != nullptr && runtime->requests.compressed_messages()->advance(load_) : outgoing_.done;
}

int Sending::cancel() {
  may_be_cancelled_ = true;
  return request_.cancel();
}

void Sending::reset() {
  copy_.trim();
  if (!std::exchange(is_persistent_, false)) return;
  HostRequest::discard(plain_);
  HostRequest::discard(sealed_);
}

}  // namespace tutti::mpi
