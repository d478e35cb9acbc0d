#include "group/group.hpp"

#include "base/assert.hpp"
#include "base/error.hpp"
#include "coll/hier/scratch.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/shm/barrier/flag.hpp"
#include "group/pipes.hpp"
#include "model/tuning_file.hpp"

namespace tutti {
namespace {

/// Of the collective in which this thread is.
thread_local Watchdog* current_watchdog = nullptr;

void look_out() {
  if (current_watchdog != nullptr) current_watchdog->look();
}

/// Also makes sure that all ranks have come.
void compare_settings(Bootstrap& ranks, const Settings& settings, const Tuning& tuning) {
  std::string text = print_tuning(tuning, false);
  for (const Setting& setting : setting_table())
    text += setting.same_on_all_ranks ? setting.print(settings) + '\n' : "";
  const std::vector<std::size_t> digests = ranks.allgather(std::hash<std::string>{}(text));
  const auto other = std::ranges::find_if(digests, [&](std::size_t digest) { return digest != digests.front(); });
  if (other == digests.end()) return;
  throw Error("the TUTTI_* variables or the tuning file of rank " + std::to_string(other - digests.begin()) +
              " differ from those of rank 0; give all ranks the same");
}

}  // namespace

Group::Group(Setup setup)
    : store_(std::move(setup.store)), rank_(setup.rank), size_(setup.size), simd_(choose_simd(setup.settings.simd)) {
  Settings& settings = setup.settings;
  // It has one team.
  settings.arena_bytes = sizeof(TeamSegment);
  StoreBootstrap ranks(*store_, rank_, size_, setup.patience);
  node_map_.emplace(ranks, offer_heap(setup.heap));
  compare_settings(ranks, settings, setup.tuning);
  node_map_->close(settings);
  std::vector<int> residents = node_map_->job_ranks();
  std::ranges::sort(residents);
  const int home = residents.front();
  const bool spans_nodes = std::ssize(residents) < size_;
  share_memory(ranks, std::move(residents));

  NodePosition position = node_map_->take_position(settings, nullptr);
  // A wire may have threads of its own, which need the CPU.
  position.yields |= spans_nodes;
  // The watch does that, and compares sizes too.
  position.reports_mismatches = false;
  const auto make_pipes = [&] {
    return std::make_unique<Pipes>(memory_->data() + Watchdog::bytes_for(size_), rank_, size_);
  };
  const Network network = spans_nodes ? setup.connect(ranks, setup.tuning) : Network{"shared memory", make_pipes};
  transport_name_ = network.name;
  engine_.emplace(settings, position, look_out, std::move(setup.tuning));
  if (spans_nodes) {
    std::unique_ptr<Transport> transport = network.make_transport();
    watchdog_->transport = transport.get();
    hier_team_ =
        HierarchicalTeam::form(*engine_, network_context_.emplace(settings, NetworkContext::Position{rank_, home, 1}),
                               ranks, std::move(transport));
  } else if ((team_ = Team::form(*engine_, ranks))) {
    team_->become_subteam();
  }
  if (!team_ && !hier_team_) throw Error("a rank has no shared memory for the group; raise `ulimit -v` or `-f`");
  messages_.emplace(network.make_transport(), *watchdog_, position.yields);
  // Rank 0 may keep the store and end at once, so it must be the last to need it.
  run({Collective::barrier, 0, {}}, setup.patience);
}

void Group::share_memory(Bootstrap& ranks, std::vector<int> residents) {
  const int widest = std::ranges::max(ranks.allgather(narrow<int>(residents.size())));
  const auto place = narrow<int>(std::ranges::find(residents, rank_) - residents.begin());
  Handover handover(ranks, Watchdog::bytes_for(widest) + (widest == size_ ? Pipes::bytes_for(size_) : 0));
  memory_.emplace(handover.take_segment());
  ranks.allgather(char{});
  // Its lock comes last, since closing any descriptor of the file would release that.
  watchdog_.emplace(*memory_, std::move(residents), place, widest < size_ ? store_.get() : nullptr);
}

Result Group::run_on_engine(const Team::Request& request) {
  if (hier_team_) return hier_team_->run(request);
  const Plan::Choice& choice = team_->choose(request.collective, request.block_bytes);
  if (team_->is_alone()) return team_->run(choice, request);
  // A rank that has made another call then waits, until the watch sees that, and takes no wrong data.
  const std::uint64_t digest = watchdog_->packed_call() * 0x9e3779b97f4a7c15U;
  const auto stamp = static_cast<std::uint32_t>(digest >> 48 | 1) << 16;
  Context& context = team_->context();
  if (context.wide || !algorithm_table()[choice.entry].algorithm->traits.opens_with_header) {
    context.channel.stamp(stamp);
    run_aside(context, flag_barrier, {});
  }
  context.channel.stamp(stamp);
  return team_->run(choice, request);
}

void Group::run(const Team::Request& request, Patience patience) {
  is_stranded_ = false;
  if (has_equal_blocks(request.collective) && request.block_bytes == 0) return;
  watchdog_->begin({request.collective, request.block_bytes}, has_root(request.collective) ? request.call.root : 0,
                   patience);
  current_watchdog = &*watchdog_;
  Result status = Result::ok;
  try {
    status = run_on_engine(request);
  } catch (const std::exception& error) {
    current_watchdog = nullptr;
    is_stranded_ = true;
    Scratch::forsake();
    throw Error(watchdog_->fail(error.what()));
  }
  current_watchdog = nullptr;
  watchdog_->end();
  ++calls_[{request.collective,
            hier_team_ ? hier_team_->latest_algorithm() : algorithm_table()[team_->latest_entry()].algorithm->name}];
  if (status != Result::ok)
    throw Error("the ranks' sizes or types in " + std::string(name_of(request.collective)) + " do not match on rank " +
                std::to_string(rank_));
}

void Group::abort() {
  watchdog_->abort();
  messages_->close("the group was aborted");
}

}  // namespace tutti
