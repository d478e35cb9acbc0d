#pragma once

#include "p2p/inbound.hpp"
#include "p2p/outbound.hpp"

// Point-to-point transfers on a node. Something else matches messages and keeps their order: it carries an envelope in
// place of each. The message is cut into chunks, and each takes the cheapest way that is open when a rank has time for
// it: through a stage (two copies, on two cores at once), between heaps (one, by anyone), or through the kernel (one
// slow one, when the other side is away).

namespace tutti {

/// One rank's end of all its transfers. One thread uses it at a time.
class Courier {
 public:
  struct Options {
    int rank = 0;
    District::Signposts signposts;
    std::string_view stores = "auto";  ///< the setting
    bool crowded = false;
    bool lines_migrate = false;
  };

  Courier(const Commons& commons, const Options& options)
      : district_(commons, options.rank, options.signposts),
        stages_(district_, options.lines_migrate),
        outbound(district_, stages_, {options.stores, options.crowded, options.lines_migrate}),
        inbound(district_, stages_),
        helps_(!options.crowded && district_.size() > 2) {}
  Courier(const Courier&) = delete;
  Courier& operator=(const Courier&) = delete;

  /// Whether this rank can send and receive at all.
  bool is_open() const { return district_.own_depot() != nullptr; }
  const CourierCounts& counts() const { return district_.counts; }

  bool is_busy() const { return outbound.is_busy() || inbound.is_busy(); }

  /// Does one step for this rank's own messages, the cheapest first. False if there is none to do. `has_waited` says
  /// that no message is about to come in.
  bool work(bool has_waited = true) {
    if (!is_busy()) return false;
    return outbound.stage(false) || inbound.work() || (has_waited && outbound.stage(true)) || outbound.push(has_waited);
  }

  /// Does one step that only spares another rank work. On a crowded node a helper could lose its CPU with a chunk in
  /// hand.
  bool lend_a_hand() { return outbound.oblige() || (helps_ && district_.help()); }

 private:
  District district_;
  Stages stages_;

 public:
  Outbound outbound;
  Inbound inbound;

 private:
  bool helps_;
};

}  // namespace tutti
