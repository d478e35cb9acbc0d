#pragma once

#include <bit>

#include "mpi/face/addresses.hpp"
#include "transport/compression/compressed_messages.hpp"
#include "p2p/inbound.hpp"

namespace tutti::mpi {

/// What brings the messages behind envelopes: the courier within a node, and the freight, whose waybills are envelopes
/// too, between nodes. Either may be null.
struct Carriers {
  /// A message on its way in.
  struct Arrival {
    Incoming near;
    Freight::Ticket far;
  };

  Inbound* inbound = nullptr;
  Freight* freight = nullptr;

  bool exist() const { return inbound != nullptr || freight != nullptr; }

  /// Whether a receive from `source` can meet an envelope.
  bool may_bring(const Addresses& addresses, int source) const {
    return (inbound != nullptr && addresses.may_be_near(source)) || addresses.may_be_far(source);
  }

  /// The same for a message that has come, with an envelope's length.
  bool may_have_sent(const Addresses& addresses, int source, int tag) const {
    const int sender = addresses.node_rank(source);
    return addresses.may_be_far(source) || (inbound != nullptr && sender >= 0 && inbound->may_expect(sender, tag));
  }

  /// The length of the message that these bytes stand for, if they do.
  std::optional<std::size_t> length_of(const Envelope& bytes) const {
    const std::optional<std::size_t> near = inbound != nullptr ? inbound->length_of(bytes) : std::nullopt;
    return near || freight == nullptr ? near : freight->length_of(std::bit_cast<Freight::Waybill>(bytes));
  }

  /// The same, and starts to receive it.
  std::optional<std::size_t> accept(Arrival& arrival, const Envelope& bytes, const Buffer& data,
                                    DeviceEnd* device = nullptr, bool is_shared = false) const {
    if (inbound != nullptr && inbound->accept(arrival.near, bytes, data, device)) return arrival.near.sent_bytes;
    const auto waybill = std::bit_cast<Freight::Waybill>(bytes);
    const std::optional<std::size_t> length = freight != nullptr ? freight->length_of(waybill) : std::nullopt;
    if (length) arrival.far = freight->accept(waybill, data, is_shared);
    return length;
  }

  bool has_ended(Arrival& arrival) const { return arrival.far ? freight->advance(arrival.far) : arrival.near.done; }
};

}  // namespace tutti::mpi
