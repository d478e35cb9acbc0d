#include "tune/fit_network.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "coll/select/forecast.hpp"
#include "tune/series.hpp"

namespace tutti::tools {
namespace {

constexpr Party two_nodes{Party::Kind::pair, Tier::network};
/// MPIs send shorter messages at once, and longer ones after a handshake.
constexpr std::size_t short_bytes = 12 * kib;
constexpr std::size_t middling_bytes = 48 * kib;

Method in_one_message(const char* schedule) { return {schedule, {.piece_bytes = 64 * mib}}; }

class NetworkFit {
 public:
  NetworkFit(Lab& lab, Model& model) : lab_(lab), model_(model), level_(model[Tier::network]) {}

  void run() {
    measure_pair();
    guess();
    if (lab_.placement().nodes > 2) measure_all();
    const double switched_error = refine();
    if (lab_.placement().nodes == 2) return;
    // What all nodes share weighs far more in large jobs than in this one, so the evidence has to call for it clearly.
    const Level switched = level_;
    guess();
    guess_crowding();
    if (refine() > 0.8 * switched_error) level_ = switched;
  }

 private:
  static constexpr int most_sweeps = 12;

  static constexpr std::array adjusted_terms = {Term::queue, Term::skew, Term::incast,  Term::back,
                                                Term::crowd, Term::gap,  Term::latency, Term::burst};

  struct Evidence {
    Placement placement;
    CallShape call;
    Method method;
    double seconds;
  };

  void add(Series& series, Party party, Collective collective, const Method& method, const Sizes& sizes,
           const Series::Use& use = {}) {
    const Placement placement = party == two_nodes ? Placement{.ranks = 2, .nodes = 2} : lab_.placement();
    series.add(party, collective, method, sizes, [=, this](double bytes, const Sample& sample) {
      evidence_.push_back({placement, {collective, static_cast<std::size_t>(bytes)}, method, sample.slowest});
      if (use) use(bytes, sample);
    });
  }

  void measure_pair() {
    const auto record = [&](double bytes, const Sample& sample) {
      one_way_.add(bytes, sample.slowest);
      // The sender of a longer message waits for the link.
      Curve& overhead = level_[Term::overhead];
      overhead.add(bytes, bytes <= short_bytes ? sample.quickest : overhead(short_bytes));
    };
    Series first;
    add_copies(first, level_[Term::copy]);
    add(first, two_nodes, Collective::bcast, in_one_message("chain"), {8, short_bytes, middling_bytes, 128 * kib},
        record);
    first.run(lab_);

    // About what a link carries in 10 ms.
    long_bytes_ =
        std::bit_floor(static_cast<std::size_t>(std::clamp<double>(1e-2 / one_way_.slope(), 256 * kib, 8 * mib)));
    Series second;
    add(second, two_nodes, Collective::bcast, in_one_message("chain"), {long_bytes_}, record);
    add(second, two_nodes, Collective::allgather, in_one_message("ring"), {middling_bytes, long_bytes_});
    second.run(lab_);
  }

  void guess() {
    for (const Term term : adjusted_terms) level_[term] = {};
    const auto long_bytes = static_cast<double>(long_bytes_);
    const double per_byte = one_way_(long_bytes) / long_bytes;
    const double latency = std::max(one_way_(0) - level_[Term::overhead](0), one_way_(0) / 4);
    for (const double bytes : {0.0, 1.0 * middling_bytes, long_bytes}) {
      level_[Term::latency].add(bytes, latency);
      level_[Term::gap].add(bytes, bytes * per_byte);
      if (bytes != middling_bytes) level_[Term::back].add(bytes, bytes * per_byte / 32);
    }
    level_[Term::burst].add(0, std::max(latency + short_bytes * per_byte - one_way_(short_bytes), latency / 4));
  }

  /// A chain shows what a hop takes, doubling what pairs take side by side, and an alltoall what a full network does.
  void measure_all() {
    const Placement& placement = lab_.placement();
    const std::size_t largest_bytes =
        std::clamp(long_bytes_ / placement.nodes / placement.situation.ranks, 2 * middling_bytes, 256 * kib);
    const Sizes sizes = {8, 2 * kib, short_bytes, middling_bytes, largest_bytes};
    Series series;
    add(series, {}, Collective::bcast, {"chain"}, {8, short_bytes, long_bytes_});
    add(series, {}, Collective::bcast, {"knomial"}, {8, middling_bytes});
    add(series, {}, Collective::gather, {"direct"}, {8, middling_bytes});
    add(series, {}, Collective::allreduce, in_one_message("doubling"), {8, short_bytes, largest_bytes});
    add(series, {}, Collective::allreduce, {"ring"}, {4 * kib, long_bytes_});
    add(series, {}, Collective::alltoall, in_one_message("direct"), placement.ranks <= 64 ? sizes : Sizes{8, 2 * kib},
        [&](double bytes, const Sample& sample) { alltoall_.add(bytes, sample.slowest); });
    series.run(lab_);
  }

  void guess_crowding() {
    const Placement& placement = lab_.placement();
    const double messages = placement.ranks * (placement.ranks - 1.0);
    for (const auto [bytes, seconds] : alltoall_.points()) {
      const double beyond_links = std::max(seconds - (placement.ranks - 1) * level_[Term::gap](bytes), seconds / 8);
      level_[Term::crowd].add(bytes, std::max(beyond_links / messages, level_[Term::crowd](0)));
    }
    level_[Term::incast].add(0, 0);
    level_[Term::incast].add(middling_bytes, level_[Term::gap](middling_bytes) / 8);
    for (const Term term : {Term::skew, Term::queue}) level_[term].add(0, level_[Term::latency](0) / placement.nodes);
  }

  /// Returns the error that is left.
  double refine() {
    const double deadline = lab_.seconds() + 25 * lab_.race_seconds(0);
    double error = 0;
    for (int sweep = 0; sweep < most_sweeps && (sweep == 0 || lab_.seconds() < deadline); ++sweep) {
      for (const Term term : adjusted_terms) {
        for (std::size_t point = 0; point < level_[term].points().size(); ++point) {
          if (level_[term].points()[point].seconds > 0) error = adjust(term, point, sweep);
        }
      }
    }
    return error;
  }

  /// Scales one point by the factor with which the forecasts err least. Sweeps take coarse and fine factors by turns.
  double adjust(Term term, std::size_t point, int sweep) {
    const double value = level_[term].points()[point].seconds;
    const double step = std::array{1.5, 1.15, 1.04}[sweep % 3];
    const std::array factors = {1.0, 1 / step, step, 1 / step / step, step * step};
    const std::vector<double> errors = lab_.share_out(factors.size() * evidence_.size(), [&](std::size_t index) {
      level_[term].set(point, value * factors[index / evidence_.size()]);
      const auto& [placement, call, method, seconds] = evidence_[index % evidence_.size()];
      const double error = std::log(*forecast(model_, placement, lab_.settings(), call, method) / seconds);
      // It grows like the square near 0 and then only in proportion, so that one outlier does not lead.
      return std::hypot(error, 0.05);
    });
    std::array<double, factors.size()> sums{};
    for (std::size_t index = 0; index < errors.size(); ++index) sums[index / evidence_.size()] += errors[index];
    // A longer message never costs less.
    const std::vector<Curve::Point>& points = level_[term].points();
    for (std::size_t i = 1; i < sums.size(); ++i) {
      const bool falls = factors[i] < 1 ? point > 0 && value * factors[i] < points[point - 1].seconds
                                        : point + 1 < points.size() && value * factors[i] > points[point + 1].seconds;
      if (falls) sums[i] = HUGE_VAL;
    }
    level_[term].set(point, value * factors[std::ranges::min_element(sums) - sums.begin()]);
    return std::ranges::min(sums);
  }

  Lab& lab_;
  Model& model_;
  Level& level_;
  Curve one_way_;
  Curve alltoall_;
  std::size_t long_bytes_ = 0;
  std::vector<Evidence> evidence_;
};

}  // namespace

void fit_network(Lab& lab, Model& model) { NetworkFit(lab, model).run(); }

}  // namespace tutti::tools
