#include "transport/compression/compressing_transport.hpp"

#include "base/arithmetic.hpp"

namespace tutti {

bool CompressingTransport::applies_to(const Transfer& transfer) const {
  return is_on_ && transfer.data.size() >= 4 * kib && transfer.data.size() <= 64 * mib;
}

void CompressingTransport::send(const Transfer& transfer) {
  Transfer inner = transfer;
  inner.lane = pending_.add({transfer.lane});
  if (applies_to(transfer)) {
    const std::span<const std::byte> packed = compressor_.pack({transfer.data.size()}, transfer.data);
    if (!packed.empty()) inner.data = pending_[inner.lane].packed = {packed.begin(), packed.end()};
  }
  inner_->send(inner);
}

void CompressingTransport::receive(const Transfer& transfer) {
  Transfer inner = transfer;
  inner.lane = pending_.add({transfer.lane, applies_to(transfer) ? transfer.data : std::span<std::byte>()});
  inner.arrived_bytes = &pending_[inner.lane].arrived_bytes;
  inner_->receive(inner);
}

void CompressingTransport::poll(FunctionRef<void(int, bool)> ended) {
  inner_->poll([&](int slot, bool fits) {
    const Pending done = pending_.take(slot);
    ended(done.lane, fits || (done.arrived_bytes < done.landing.size() &&
                              compressor_.codec.unpack(done.landing, done.arrived_bytes)));
  });
}

}  // namespace tutti
