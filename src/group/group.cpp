#include "group/group.hpp"

#include "base/assert.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "coll/scratch.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/shm/barrier/flag.hpp"
#include "group/node_transport.hpp"
#include "model/tuning_file.hpp"

namespace tutti {
namespace {

constexpr Call no_arguments;
constexpr Team::Request barrier{Collective::barrier, 0, no_arguments};

/// The watchdog of the collective that this thread is running, if any.
thread_local Watchdog* current_watchdog = nullptr;

void check_watchdog() {
  if (current_watchdog != nullptr) current_watchdog->check();
}

std::size_t mailboxes_offset(int ranks) { return round_up(Watchdog::bytes_for(ranks), alignof(p2p::Mailbox)); }

/// Throws Error unless all ranks have the same settings and tuning. It is also a barrier.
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
  // A group has only one team, so the arena needs room for one segment.
  settings.arena_bytes = Arena::row_bytes;
  StoreBootstrap ranks(*store_, rank_, size_, setup.timeout);
  node_map_.emplace(ranks, offer_heap(setup.heap));
  compare_settings(ranks, settings, setup.tuning);
  node_map_->close(settings);
  std::vector<int> node_ranks = node_map_->job_ranks();
  std::ranges::sort(node_ranks);
  const int home = node_ranks.front();
  const bool spans_nodes = std::ssize(node_ranks) < size_;
  share_memory(ranks, std::move(node_ranks));

  NodePosition position = node_map_->take_position(settings, nullptr);
  // A transport between nodes may have threads of its own, which need the CPU.
  position.yields |= spans_nodes;
  // The watchdog reports mismatched calls, and compares their sizes too.
  position.reports_mismatches = false;
  const auto make_node_transport = [&] {
    return std::make_unique<NodeTransport>(memory_->data() + mailboxes_offset(size_), rank_, size_,
                                           position.oversubscribed);
  };
  const Network network =
      spans_nodes ? setup.connect(ranks, setup.tuning) : Network{"shared memory", make_node_transport};
  transport_name_ = network.name;
  engine_.emplace(settings, position, check_watchdog, std::move(setup.tuning));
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
  if (hier_team_) comparison_ = std::make_unique<CallComparison>(*hier_team_, *watchdog_, rank_, size_);
  messages_.emplace(network.make_transport(), *watchdog_, position.yields);
  // Rank 0 may serve the store and exit at once, so it must not return while another rank needs the store.
  run(barrier, setup.timeout);
}

void Group::share_memory(Bootstrap& ranks, std::vector<int> node_ranks) {
  const int most_node_ranks = std::ranges::max(ranks.allgather(narrow<int>(node_ranks.size())));
  const auto local_rank = narrow<int>(std::ranges::find(node_ranks, rank_) - node_ranks.begin());
  Handover handover(
      ranks, mailboxes_offset(most_node_ranks) + (most_node_ranks == size_ ? p2p::Mailboxes::bytes_for(size_) : 0));
  memory_.emplace(handover.take_segment());
  ranks.allgather(char{});
  // The watchdog locks the segment's file last, since closing any descriptor of the file would release the lock.
  watchdog_.emplace(*memory_, std::move(node_ranks), local_rank, most_node_ranks < size_ ? &optional_store_ : nullptr);
}

Result Group::run_on_engine(const Team::Request& request) {
  if (hier_team_) {
    const Call& call = comparison_->matched(request.collective, request.call);
    if (request.collective == Collective::barrier) return Result::ok;
    return hier_team_->run({request.collective, request.block_bytes, call});
  }
  const Plan::Choice& choice = team_->choose(request.collective, request.block_bytes);
  if (team_->is_alone()) return team_->run(choice, request);
  // The call's fingerprint goes into the headers. A rank that has made a different call then takes no wrong data, and
  // waits until the watchdog finds the mismatch.
  const std::uint64_t digest = watchdog_->packed_call() * 0x9e3779b97f4a7c15U;
  const auto short_fingerprint = static_cast<std::uint32_t>(digest >> 48 | 1) << 16;
  Context& context = team_->context();
  if (context.wide || !algorithm_table()[choice.entry].algorithm->traits.opens_with_header) {
    context.channel.set_short_fingerprint(short_fingerprint);
    run_aside(context, flag_barrier, {});
  }
  context.channel.set_short_fingerprint(short_fingerprint);
  return team_->run(choice, request);
}

void Group::run(const Team::Request& request, Timeout timeout) {
  has_failed_in_engine_ = false;
  // Another rank's call may have data, so an empty one is compared too, in a barrier.
  const bool is_empty = has_equal_blocks(request.collective) && request.block_bytes == 0;
  watchdog_->begin({request.collective, request.block_bytes}, has_root(request.collective) ? request.call.root : 0,
                   is_empty ? 0 : request.call.reduction.kind, timeout);
  current_watchdog = &*watchdog_;
  Result status = Result::ok;
  try {
    status = run_on_engine(is_empty ? barrier : request);
  } catch (const std::exception& error) {
    current_watchdog = nullptr;
    has_failed_in_engine_ = true;
    Scratch::leak();
    static_cast<void>(comparison_.release());
    throw Error(watchdog_->fail(error.what()));
  }
  current_watchdog = nullptr;
  watchdog_->end();
  if (is_empty) return;
  ++calls_[{request.collective,
            hier_team_ ? hier_team_->latest_algorithm() : algorithm_table()[team_->latest_entry()].algorithm->name}];
  if (status != Result::ok)
    throw Error("the ranks' sizes or types in " + std::string(name_of(request.collective)) + " do not match on rank " +
                std::to_string(rank_));
}

void Group::monitored_barrier(Timeout timeout) {
  // Within a node the watchdog knows them all.
  if (!hier_team_) return run(barrier, timeout);
  const auto key_of = [](int rank) { return "monitored/" + std::to_string(rank); };
  const std::string number = std::to_string(++monitored_barriers_);
  optional_store_.set(key_of(rank_), number);
  try {
    run(barrier, timeout);
  } catch (const Error& error) {
    if (!has_failed_in_engine_) throw;  // the group had failed before
    std::vector<int> missing;
    for (int rank = 0; rank < size_; ++rank) {
      if (optional_store_.find(key_of(rank)) != number) missing.push_back(rank);
    }
    if (missing.empty() || optional_store_.is_gone()) throw;
    throw Error(name_ranks(missing) + " did not pass the monitored barrier (" + error.what() + ')');
  }
}

void Group::abort() {
  watchdog_->abort();
  messages_->close("the group was aborted");
}

}  // namespace tutti
