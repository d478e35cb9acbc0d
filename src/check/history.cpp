#include "check/history.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

namespace tutti::check {
namespace {

constexpr std::size_t most_events_of_rank = 8192;
/// One rank gets them all.
constexpr std::size_t most_events_of_job = 1 << 19;

class Replay {
 public:
  explicit Replay(std::span<const RankHistory> histories)
      : histories_(histories), next_(histories.size()), partners_(histories.size()) {
    std::map<std::tuple<std::uint64_t, int, int, int>, std::array<std::vector<Place>, 2>> messages;
    for (int rank = 0; rank < std::ssize(histories); ++rank) {
      partners_[rank].resize(histories[rank].events.size());
      for (std::size_t index = 0; index < histories[rank].events.size(); ++index) {
        const auto& [need, awaited] = histories[rank].events[index];
        if (awaited != History::unrecorded) continue;
        if (need.kind == Need::Kind::collective) absent_[{need.comm, need.number}].push_back({rank, index});
        if (need.kind == Need::Kind::send) messages[{need.comm, rank, need.peer, need.tag}][0].push_back({rank, index});
        if (need.kind == Need::Kind::receive)
          messages[{need.comm, need.peer, rank, need.tag}][1].push_back({rank, index});
      }
    }
    for (const auto& [envelope, sides] : messages) {
      for (std::size_t i = 0; i < std::min(sides[0].size(), sides[1].size()); ++i) {
        for (const int side : {0, 1}) partners_[sides[side][i].rank][sides[side][i].index] = sides[1 - side][i];
      }
    }
  }

  std::optional<Notice> run() {
    std::vector<int> ready(histories_.size());
    std::iota(ready.begin(), ready.end(), 0);
    std::vector<std::vector<int>> waiting_for(histories_.size());
    while (!ready.empty()) {
      const int rank = ready.back();
      ready.pop_back();
      const std::size_t before = next_[rank];
      int awaited = nobody;
      while (!has_ended(rank) && (awaited = awaited_by(rank)) == nobody) ++next_[rank];
      if (next_[rank] > before) std::ranges::copy(std::exchange(waiting_for[rank], {}), std::back_inserter(ready));
      if (awaited != nobody) waiting_for[awaited].push_back(rank);
    }
    for (int rank = 0; rank < std::ssize(histories_); ++rank) {
      if (!has_ended(rank)) return cycle_from(rank);
    }
    return std::nullopt;
  }

 private:
  static constexpr int nobody = -1;

  struct Place {
    int rank = nobody;
    std::size_t index = 0;
  };

  bool has_ended(int rank) const { return next_[rank] == histories_[rank].events.size(); }
  bool is_reached(Place place) const { return place.rank == nobody || next_[place.rank] >= place.index; }

  int awaited_by(int rank) {
    const auto& [need, awaited] = histories_[rank].events[next_[rank]];
    if (awaited != History::unrecorded) {
      const Place partner = partners_[rank][awaited];
      return is_reached(partner) ? nobody : partner.rank;
    }
    if (need.kind != Need::Kind::collective) return nobody;
    std::vector<Place>& absent = absent_[{need.comm, need.number}];
    while (!absent.empty() && is_reached(absent.back())) absent.pop_back();
    return absent.empty() ? nobody : absent.back().rank;
  }

  Notice cycle_from(int rank) {
    for (std::vector<bool> is_seen(histories_.size()); !is_seen[rank]; rank = awaited_by(rank)) is_seen[rank] = true;
    Notice notice{Notice::Kind::needs_buffering};
    for (const int first = rank; notice.calls.empty() || rank != first; rank = awaited_by(rank))
      notice.calls.push_back({histories_[rank].rank, histories_[rank].events[next_[rank]].need});
    return notice;
  }

  std::span<const RankHistory> histories_;
  std::vector<std::size_t> next_;
  std::vector<std::vector<Place>> partners_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::vector<Place>> absent_;
};

}  // namespace

History::History(int job_size) : most_events_(std::min(most_events_of_rank, most_events_of_job / job_size)) {}

std::size_t History::add(const Need& need) {
  if (need.kind == Need::Kind::receive && need.has_wildcard()) end();
  if (!is_open()) return unrecorded;
  events.push_back({need});
  return events.size() - 1;
}

void History::add_wait(std::size_t index) {
  if (is_open() && index < events.size() && !events[index].need.is_buffered)
    events.push_back({events[index].need, index});
}

void History::end(std::size_t index) { events.resize(most_events_ = std::min(index, events.size())); }

std::optional<Notice> find_need_for_buffering(std::span<const RankHistory> histories) {
  return Replay(histories).run();
}

}  // namespace tutti::check
