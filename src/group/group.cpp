#include "group/group.hpp"

#include "base/error.hpp"
#include "group/pipes.hpp"
#include "model/tuning_file.hpp"
#include "coll/shm/barrier/flag.hpp"
#include "coll/select/algorithms.hpp"
#include "coll/hier/scratch.hpp"

namespace tutti {
namespace {

/// Of the collective in which this thread is.
thread_local Watch* current_watch = nullptr;

void look_out() {
  if (current_watch != nullptr) current_watch->look();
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

Group::Group(Founding founding)
    : bulletin_(std::move(founding.bulletin)),
      rank_(founding.rank),
      size_(founding.size),
      simd_(choose_simd(founding.settings.simd)) {
  Settings& settings = founding.settings;
  // It has one team.
  settings.arena_bytes = sizeof(Ring);
  BulletinBootstrap ranks(*bulletin_, rank_, size_, founding.patience);
  roster_.emplace(ranks, offer_heap(founding.heap));
  compare_settings(ranks, settings, founding.tuning);
  roster_->close(settings);
  std::vector<int> residents = roster_->job_ranks();
  std::ranges::sort(residents);
  const int home = residents.front();
  const bool spans_nodes = std::ssize(residents) < size_;
  share_memory(ranks, std::move(residents));

  NodeSeat seat = roster_->take_seat(settings, nullptr);
  // A wire may have threads of its own, which need the CPU.
  seat.yields |= spans_nodes;
  // The watch does that, and compares sizes too.
  seat.reports_mismatches = false;
  if (spans_nodes) {
    wire_ = founding.connect(ranks);
    wire_->describe_to(founding.tuning);
  }
  engine_.emplace(settings, seat, look_out, std::move(founding.tuning));
  if (spans_nodes) {
    auto network = std::make_unique<WireNetwork>(*wire_);
    watch_->awaited = [lent = network.get()] { return lent->awaited(); };
    league_ =
        League::form(*engine_, fabric_.emplace(settings, Fabric::Seat{rank_, home, 1}), ranks, std::move(network));
  } else {
    wire_ = std::make_unique<Pipes>(memory_->data() + Watch::bytes_for(size_), rank_, size_);
    if ((team_ = Team::form(*engine_, ranks))) team_->become_stage();
  }
  if (!team_ && !league_) throw Error("a rank has no shared memory for the group; raise `ulimit -v` or `-f`");
  post_.emplace(*wire_, *watch_, seat.yields);
  // Rank 0 may keep the bulletin and end at once, so it must be the last to need it.
  run({Collective::barrier, 0, {}}, founding.patience);
}

void Group::share_memory(Bootstrap& ranks, std::vector<int> residents) {
  const int widest = std::ranges::max(ranks.allgather(static_cast<int>(residents.size())));
  const auto place = static_cast<int>(std::ranges::find(residents, rank_) - residents.begin());
  Handover handover(ranks, Watch::bytes_for(widest) + (widest == size_ ? Pipes::bytes_for(size_) : 0));
  memory_.emplace(handover.take_segment());
  ranks.allgather(char{});
  // Its lock comes last, since closing any descriptor of the file would release that.
  watch_.emplace(*memory_, std::move(residents), place, widest < size_ ? bulletin_.get() : nullptr);
}

Status Group::run_on_engine(const Team::Request& request) {
  if (league_) return league_->run(request);
  const Plan::Choice& choice = team_->choose(request.collective, request.block_bytes);
  if (team_->is_alone()) return team_->run(choice, request);
  // A rank that has made another call then waits, until the watch sees that, and takes no wrong data.
  const std::uint64_t digest = watch_->packed_call() * 0x9e3779b97f4a7c15U;
  const auto stamp = static_cast<std::uint32_t>(digest >> 48 | 1) << 16;
  Context& context = team_->context();
  if (context.wide || !algorithm_table()[choice.entry].algorithm->traits.opens_with_note) {
    context.channel.stamp(stamp);
    run_aside(context, flag_barrier, {});
  }
  context.channel.stamp(stamp);
  return team_->run(choice, request);
}

void Group::run(const Team::Request& request, Patience patience) {
  is_stranded_ = false;
  if (has_equal_blocks(request.collective) && request.block_bytes == 0) return;
  watch_->begin({request.collective, request.block_bytes}, has_root(request.collective) ? request.call.root : 0,
                patience);
  current_watch = &*watch_;
  Status status = Status::ok;
  try {
    status = run_on_engine(request);
  } catch (const std::exception& error) {
    current_watch = nullptr;
    is_stranded_ = true;
    Scratch::forsake();
    throw Error(watch_->fail(error.what()));
  }
  current_watch = nullptr;
  watch_->end();
  ++calls_[{request.collective,
            league_ ? league_->latest_way() : algorithm_table()[team_->latest_entry()].algorithm->name}];
  if (status != Status::ok)
    throw Error("the ranks' sizes or types in " + std::string(name_of(request.collective)) + " do not match on rank " +
                std::to_string(rank_));
}

void Group::abort() {
  watch_->abort();
  post_->close("the group was aborted");
}

}  // namespace tutti
