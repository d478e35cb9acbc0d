#pragma once

#include "p2p/rendezvous/inbound.hpp"
#include "p2p/rendezvous/outbound.hpp"

// The rendezvous protocol for long messages on a node, which the endpoint has matched. A message is cut into chunks,
// and each chunk takes the cheapest path that is open when a rank has time for it: through a staging buffer (two
// copies, on two cores at once), between shared heaps (one copy, by any rank), or by the kernel's cross-memory attach,
// CMA (one slow copy, when the other side is not making progress).
namespace tutti {

/// One rank's end of all its transfers. One thread uses it at a time.
class Rendezvous {
 public:
  struct Options {
    int rank = 0;
    NodeView::TableOffsets table_offsets;
    std::string_view stores = "auto";  ///< the setting
    bool oversubscribed = false;
    bool lines_migrate = false;
    bool has_buffers_in_heap = true;
    bool has_fast_string_copies = false;
  };

  Rendezvous(SharedHeaps shared_heaps, const Options& options)
      : shared_heaps_(std::move(shared_heaps)),
        node_view_(shared_heaps_, options.rank, options.table_offsets),
        staging_buffers_(node_view_, options.lines_migrate),
        outbound(node_view_, staging_buffers_,
                 {options.stores, options.oversubscribed, options.lines_migrate, options.has_fast_string_copies}),
        inbound(node_view_, staging_buffers_),
        helps_(options.has_buffers_in_heap && !options.oversubscribed && node_view_.size() > 2) {}
  Rendezvous(const Rendezvous&) = delete;
  Rendezvous& operator=(const Rendezvous&) = delete;

  /// Whether this rank can send and receive at all.
  bool is_open() const { return node_view_.own_descriptor_table() != nullptr; }
  const RendezvousCounts& counts() const { return node_view_.counts; }

  bool is_busy() const { return outbound.is_busy() || inbound.is_busy(); }

  /// Does one step for this rank's own messages, the cheapest first. False if there is none to do. `has_waited` says
  /// that this rank has been idle, and that no message is about to come in.
  bool work(bool has_waited = true) {
    if (!is_busy()) return false;
    return outbound.stage(false) || inbound.work(outbound.awaits_kernel()) || (has_waited && outbound.stage(true)) ||
           outbound.push(has_waited);
  }

  /// Does one step that only spares another rank work. On an oversubscribed node a rank does not help with others'
  /// messages, since it could lose its CPU while it has a chunk claimed.
  bool help() { return outbound.deliver_staged() || (helps_ && node_view_.help()); }

 private:
  SharedHeaps shared_heaps_;
  NodeView node_view_;
  StagingBuffers staging_buffers_;

 public:
  Outbound outbound;
  Inbound inbound;

 private:
  bool helps_;
};

}  // namespace tutti
