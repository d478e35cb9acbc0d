#include "model/model.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/text.hpp"

namespace tutti {
namespace {

Curve straight_line(const Curve& curve) {
  Curve line;
  if (!curve.empty()) line.add(curve.points().front().bytes, curve.points().front().seconds);
  if (curve.points().size() > 1) line.add(curve.points().back().bytes, curve.points().back().seconds);
  return line;
}

}  // namespace

double Curve::operator()(double bytes) const {
  if (points_.empty()) return 0;
  const auto after = std::ranges::lower_bound(points_, bytes, {}, &Point::bytes);
  if (after == points_.begin()) return after->seconds;
  const Point& before = after[-1];
  if (after == points_.end()) return before.seconds + (bytes - before.bytes) * slope();
  return before.seconds + (bytes - before.bytes) * (after->seconds - before.seconds) / (after->bytes - before.bytes);
}

double Curve::slope() const {
  if (points_.size() < 2) return 0;
  const Point& last = points_.back();
  const Point& before = points_.end()[-2];
  return std::max(last.seconds - before.seconds, 0.0) / (last.bytes - before.bytes);
}

std::string describe(const LogGP& constants) {
  return "L " + format_seconds(constants.latency) + ", o " + format_seconds(constants.overhead) + ", g " +
         format_seconds(constants.gap) + ", G " + format_seconds(constants.gap_per_byte * kib) + " per KiB";
}

LogGP Level::log_gp() const {
  const Level& level = *this;
  const double latency = level[Term::latency](0);
  if (!level[Term::gap].empty()) {
    const double overhead = level[Term::overhead](0);
    return {std::max(latency - overhead, 0.0), overhead, std::max(overhead, level[Term::gap](0)),
            straight_line(level[Term::gap]).slope()};
  }
  return {latency, level[Term::flag](0) / 2, level[Term::flag_both](0), straight_line(level[Term::staged]).slope()};
}

Model Model::straightened() const {
  Model straight = *this;
  for (Level& level : straight.levels) {
    for (Curve& curve : level.curves) curve = straight_line(curve);
    if (!level.is_measured()) continue;
    const double latency = level[Term::latency](0);
    (level[Term::latency] = {}).add(0, latency);
  }
  return straight;
}

Model Model::without_contention() const {
  Model lone = *this;
  for (Level& level : lone.levels) level.has_contention = false;
  return lone;
}

}  // namespace tutti
