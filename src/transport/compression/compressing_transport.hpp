#pragma once

#include <memory>

#include "transport/compression/compressor.hpp"
#include "transport/slots.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// Compresses, without loss, the transfers of collectives that move data unchanged. Each transfer is one chunk, so a
/// collective's segments overlap compression with sending.
class CompressingTransport final : public Transport {
 public:
  CompressingTransport(std::unique_ptr<Transport> inner, Compression& shared)
      : inner_(std::move(inner)), compressor_(shared) {}

  void expect(Collective collective) override {
    is_on_ = collective != Collective::barrier && !is_reduction(collective);
  }
  void send(const Transfer& transfer) override;
  void receive(const Transfer& transfer) override;
  void poll(FunctionRef<void(const Completion&)> completed) override;
  void abandon() override { inner_->abandon(); }
  bool can_delegate() const override { return inner_->can_delegate(); }
  void choose_delegates(int index) override { inner_->choose_delegates(index); }
  void delegate(Collective collective, std::span<std::byte> data, int root_index) override {
    inner_->delegate(collective, data, root_index);
  }

 private:
  struct Pending {
    int id;
    std::span<std::byte> destination;  ///< of a receive that may get a compressed chunk
    std::vector<std::byte> packed;
  };

  bool applies_to(const Transfer& transfer) const;

  std::unique_ptr<Transport> inner_;
  Compressor compressor_;
  bool is_on_ = false;
  Slots<Pending> pending_;
};

}  // namespace tutti
