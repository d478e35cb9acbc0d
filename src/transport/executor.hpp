#pragma once

#include <vector>

#include "base/waiter.hpp"
#include "kernels/reduction.hpp"
#include "model/node_layout.hpp"
#include "schedule/schedule.hpp"
#include "transport/transport.hpp"

namespace tutti {

/// The memory of a schedule's cells, the blocks that its steps name. An empty cell is never sent, so both ends of a
/// message must agree on its size.
struct Workspace {
  std::array<std::byte*, area_count> areas{};
  const std::size_t* offsets = nullptr;  ///< of each cell in an area, and of the end

  std::span<std::byte> operator[](Cells cells) const {
    return {areas[static_cast<std::size_t>(cells.area)] + offsets[cells.first],
            offsets[cells.end()] - offsets[cells.first]};
  }
};

/// How a rank is reached. Its `mailbox` selects the range of tags on which it receives for this communicator, and it
/// chooses a different one for each.
struct Address {
  int job_rank;
  int mailbox;
};

/// Runs schedules over a transport, one on each **lane**. Lanes have tags of their own, so none waits for another.
class Executor {
 public:
  static constexpr int most_lanes = 16;

  struct Run {
    Schedule schedule;
    Workspace workspace;
    const NodeLayout* node_layout = nullptr;
    Leaders cast;
    const Reduction* reduction = nullptr;
  };

  /// `addresses` is by rank in the communicator.
  Executor(Transport& transport, std::vector<Address> addresses, int rank, Waiter::Options waiting);

  /// The lane must be idle.
  void start(int lane, Run run);

  /// Transfers outside any schedule, which keep the lane busy until they have ended. Between two ranks they match in
  /// order within a tag, whatever their lanes. There are as many tags as lanes.
  void send(int lane, int rank, std::span<const std::byte> data, int tag = 0) {
    post(true, lane, tag, rank, {shifted(data.data(), 0), data.size()});
  }
  void receive(int lane, int rank, std::span<std::byte> data, int tag = 0) { post(false, lane, tag, rank, data); }

  /// Polls the transport and resumes the lanes whose transfers have completed. True if any transfer has completed.
  bool advance();
  void await(int lane);
  bool is_idle(int lane) const { return lanes_[lane].pending == 0; }

  /// Waits for `ready`, spinning and sleeping as `await` does.
  void wait_until(FunctionRef<bool()> ready) { waiter_.until(ready); }

  /// Whether a message has differed in length from its receive since the last call of this.
  bool take_misfit() { return std::exchange(has_misfit_, false); }

  /// Drops all schedules and transfers, after a failure.
  void clear();

  /// Added to all tags. It changes only between calls, and alike on all ranks.
  int tag_offset = 0;

 private:
  struct Lane {
    Run run;
    int pending = 0;
  };

  void post(bool sends, int lane, int tag, int rank, std::span<std::byte> data);
  void resume(int lane);

  Transport& transport_;
  std::vector<Address> addresses_;
  int rank_;
  Waiter waiter_;
  std::array<Lane, most_lanes> lanes_;
  int pending_ = 0;
  int awaited_ = 0;
  bool has_misfit_ = false;
};

}  // namespace tutti
