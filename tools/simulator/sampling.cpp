#include "simulator/sampling.hpp"

#include <cmath>
#include <numeric>

namespace tutti::tools {
namespace {

constexpr int least_rounds = 4;

/// What some parties do in one segment, on average. A round is what lies between two waits.
struct Census {
  double messages = 0;
  std::vector<double> round_seconds;  ///< if nothing were in their way

  Census(const Pattern& pattern, const Flows::Path& path, int segment) {
    const int count = std::min(pattern.parties - 1, 12);
    for (int i = 0; i < count; ++i) {
      // A root is no typical party, and even and odd ones may differ.
      Schedule schedule =
          pattern.generate(1 + (i * ((pattern.parties / count - 1) | 1)) % (pattern.parties - 1), segment);
      for (std::size_t round = 0; const Step* step = schedule.next(); round += step->kind == Step::Kind::wait ? 1 : 0) {
        const double length = step->cells.count * pattern.cell_bytes / count;
        if (length == 0) continue;
        if (round >= round_seconds.size()) round_seconds.resize(round + 1, path.latency_seconds);
        round_seconds[round] +=
            step->has_peer() ? length / 2 / path.bytes_per_second : length / NodeCosts::bytes_per_second / pattern.cpus;
        messages += step->has_peer() ? 0.5 / count : 0;
      }
    }
  }
};

/// So many rounds, spread evenly.
struct Sample {
  std::size_t rounds;
  std::size_t kept;

  bool has(std::size_t round) const { return (round * kept + rounds / 2) % rounds < kept; }
};

Schedule sampled(Schedule whole, Sample sample) {
  for (std::size_t round = 0; const Step* step = whole.next(); round += step->kind == Step::Kind::wait ? 1 : 0) {
    if (sample.has(round)) co_yield *step;
  }
}

class Sampler {
 public:
  Sampler(const Pattern& pattern, const NodeCosts& costs, Flows& flows, double most_messages)
      : pattern_(pattern),
        costs_(costs),
        flows_(flows),
        most_messages_(most_messages),
        path_(typical_path()),
        census_(pattern, path_, 0),
        segment_messages_(std::max(census_.messages, 1.0) * pattern.parties) {}

  Estimate run() {
    if (pattern_.segments * segment_messages_ <= most_messages_ || census_.messages == 0) return {play(pattern_)};
    return pattern_.is_in_step ? from_some_rounds() : from_the_start();
  }

 private:
  Flows::Path typical_path() const {
    Flows::Path path = flows_.path(0, 1);
    path.latency_seconds += 2 * costs_.overhead_seconds;
    return path;
  }

  double play(const Pattern& pattern) const { return play_back(pattern, costs_, flows_); }

  /// All lanes keep in step too, so one wave of segments stands for all, and if need be a few long ones for a wave.
  Estimate from_some_rounds() const {
    const auto rounds = static_cast<double>(census_.round_seconds.size());
    const double affordable = most_messages_ / segment_messages_ * rounds;
    const int wave = std::min(pattern_.lanes, pattern_.segments);
    Pattern part = pattern_;
    part.segments = static_cast<int>(std::clamp<double>(affordable / least_rounds, 1, wave));
    part.cell_bytes *= 1.0 * wave / part.segments;
    part.bundle *= 1.0 * wave / part.segments;
    const Sample sample{
        census_.round_seconds.size(),
        static_cast<std::size_t>(std::min(std::max<double>(affordable / part.segments, least_rounds), rounds))};
    part.generate = [&](int party, int segment) { return sampled(pattern_.generate(party, segment), sample); };

    double all = 0;
    double kept = 0;
    for (int segment = 0; segment < part.segments; ++segment) {
      const std::vector<double> seconds = Census(pattern_, path_, segment).round_seconds;
      for (std::size_t round = 0; round < seconds.size(); ++round) {
        all += seconds[round];
        kept += sample.has(round) ? seconds[round] : 0;
      }
    }
    if (kept == 0) return {play(pattern_)};
    return {play(part) * all / kept * pattern_.segments / wave, true};
  }

  Estimate from_the_start() const {
    int few = std::max(static_cast<int>(most_messages_ / segment_messages_ / 3), 1);
    // Whole waves, or else an even number, since some schedules alternate between two trees.
    few -= few % (few >= pattern_.lanes ? pattern_.lanes : std::min(few, 2));
    if (pattern_.segments <= 3 * few) return {play(pattern_)};
    Pattern part = pattern_;
    part.segments = few;
    const double early = play(part);
    part.segments = 2 * few;
    const double later = play(part);
    return {later + std::max(later - early, 0.0) / few * (pattern_.segments - 2 * few), true};
  }

  const Pattern& pattern_;
  const NodeCosts& costs_;
  Flows& flows_;
  double most_messages_;
  Flows::Path path_;
  Census census_;
  double segment_messages_;
};

}  // namespace

Estimate estimate(const Pattern& pattern, const NodeCosts& costs, Flows& flows, double most_messages) {
  return Sampler(pattern, costs, flows, most_messages).run();
}

}  // namespace tutti::tools
