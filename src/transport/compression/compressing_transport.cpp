#include "transport/compression/compressing_transport.hpp"

#include "base/arithmetic.hpp"

namespace tutti {

bool CompressingTransport::applies_to(const Transfer& transfer) const {
  return is_on_ && transfer.data.size() >= 4 * kib && transfer.data.size() <= 64 * mib;
}

void CompressingTransport::send(const Transfer& transfer) {
  Transfer inner = transfer;
  inner.id = pending_.add({transfer.id});
  if (applies_to(transfer)) {
    const std::span<const std::byte> packed = compressor_.pack({transfer.data.size()}, transfer.data);
    if (!packed.empty()) inner.data = pending_[inner.id].packed = {packed.begin(), packed.end()};
  }
  inner_->send(inner);
}

void CompressingTransport::receive(const Transfer& transfer) {
  Transfer inner = transfer;
  inner.id = pending_.add({transfer.id, applies_to(transfer) ? transfer.data : std::span<std::byte>()});
  inner_->receive(inner);
}

void CompressingTransport::poll(FunctionRef<void(const Completion&)> completed) {
  inner_->poll([&](Completion completion) {
    const Pending done = pending_.take(completion.id);
    completion.id = done.id;
    if (completion.failure.empty() && completion.bytes < done.destination.size() &&
        compressor_.codec.unpack(done.destination, completion.bytes)) {
      completion.bytes = done.destination.size();
      completion.fits = true;
    }
    completed(completion);
  });
}

}  // namespace tutti
