#pragma once

#include "p2p/inbound.hpp"
#include "p2p/outbound.hpp"

// Point-to-point transfers on a node. Something else matches messages and keeps their order: it carries a request to
// send in place of each. The message is cut into chunks, and each takes the cheapest way that is open when a rank has
// time for it: through a stage (two copies, on two cores at once), between heaps (one, by anyone), or through the
// kernel (one slow one, when the other side is away).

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
  };

  Rendezvous(const SharedHeaps& shared_heaps, const Options& options)
      : node_view_(shared_heaps, options.rank, options.table_offsets),
        staging_buffers_(node_view_, options.lines_migrate),
        outbound(node_view_, staging_buffers_, {options.stores, options.oversubscribed, options.lines_migrate}),
        inbound(node_view_, staging_buffers_),
        helps_(!options.oversubscribed && node_view_.size() > 2) {}
  Rendezvous(const Rendezvous&) = delete;
  Rendezvous& operator=(const Rendezvous&) = delete;

  /// Whether this rank can send and receive at all.
  bool is_open() const { return node_view_.own_descriptor_table() != nullptr; }
  const RendezvousCounts& counts() const { return node_view_.counts; }

  bool is_busy() const { return outbound.is_busy() || inbound.is_busy(); }

  /// Does one step for this rank's own messages, the cheapest first. False if there is none to do. `has_waited` says
  /// that no message is about to come in.
  bool work(bool has_waited = true) {
    if (!is_busy()) return false;
    return outbound.stage(false) || inbound.work() || (has_waited && outbound.stage(true)) || outbound.push(has_waited);
  }

  /// Does one step that only spares another rank work. On an oversubscribed node a helper could lose its CPU with a
  /// chunk in hand.
  bool help() { return outbound.deliver_staged() || (helps_ && node_view_.help()); }

 private:
  NodeView node_view_;
  StagingBuffers staging_buffers_;

 public:
  Outbound outbound;
  Inbound inbound;

 private:
  bool helps_;
};

}  // namespace tutti
