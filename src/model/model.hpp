#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What moving bytes costs on each level of a machine, as parameterised LogP (PLogP) has it: a latency, and gaps and
// overheads that are measured by size. Contention terms say what other flows add. For PLogP see Kielmann, Bal and
// Verstoep, "Fast Measurement of LogP Parameters for Message Passing Platforms", IPDPS Workshops, 2000.
//
// Ranks choose algorithms by these numbers and must all choose alike. So the numbers are only ever added, multiplied
// and divided, which gives the same bits on every processor; the C library's logarithm need not.

namespace tutti {

/// Seconds by bytes: linear between the points, constant before the first, and extrapolated after the last.
class Curve {
 public:
  struct Point {
    double bytes;
    double seconds;
  };

  /// Points are added by rising size.
  void add(double bytes, double seconds) { points_.push_back({bytes, seconds > 0 ? seconds : 0}); }
  void set(std::size_t index, double seconds) { points_[index].seconds = seconds; }
  const std::vector<Point>& points() const { return points_; }
  bool empty() const { return points_.empty(); }

  /// 0 if the curve is empty.
  double operator()(double bytes) const;
  /// Between the last two points, in seconds per byte.
  double slope() const;

 private:
  std::vector<Point> points_;
};

/// The smallest part of the machine that holds two ranks. An oversubscribed node, whose ranks share its CPUs, is a case
/// of its own.
enum class Tier : std::uint8_t { cache, numa, socket, node, oversubscribed, network };
inline constexpr auto tier_names =
    std::to_array<std::string_view>({"cache", "numa", "socket", "node", "crowded", "network"});

/// The model's curves. Within a node each kind of copy has a gap (the time of one message), followed by a `_both` term:
/// the time of two messages at once, one in each direction.
enum class Term : std::uint8_t {
  latency,
  flag,
  flag_both,
  staged,
  staged_both,
  direct,
  direct_both,
  cma,
  cma_both,
  piece,  ///< one step of a long pipeline, by the size of its pieces
  piece_both,
  copy,      ///< within a rank
  reduce,    ///< what reducing adds to copying
  crowd,     ///< what each further busy rank adds; between nodes, a message's time on shared resources
  overhead,  ///< a message's time on its sender's CPU
  gap,       ///< a message's time on a link
  back,      ///< the time that a message takes from the opposite direction
  incast,    ///< a message's extra time on a link that another sender is using
  queue,     ///< the wait that each node beyond two adds to a message
  skew,      ///< the wait that each adds to a call, since its ranks do not start at once
  burst,     ///< the time by which an idle link can get ahead of its rate
};
inline constexpr auto term_names = std::to_array<std::string_view>(
    {"latency",  "flag",     "flag_both", "staged",     "staged_both", "direct", "direct_both",
     "cma",      "cma_both", "piece",     "piece_both", "copy",        "fold",   "crowd",
     "overhead", "gap",      "back",      "incast",     "queue",       "skew",   "burst"});

constexpr Term both_ways(Term one_way) { return static_cast<Term>(static_cast<int>(one_way) + 1); }

/// The four constants of LogGP, in which a message takes L + 2o + (m - 1)G and the next can follow after g.
///
/// Alexandrov, Ionescu, Schauser and Scheiman, "LogGP: Incorporating Long Messages into the LogP Model", ACM Symposium
/// on Parallel Algorithms and Architectures, 1995.
struct LogGP {
  double latency;
  double overhead;
  double gap;
  double gap_per_byte;
};

/// Such as "L 40.0 ns, o 5.00 ns, g 12.0 ns, G 50.0 ns per KiB".
std::string describe(const LogGP& constants);

struct Level {
  std::array<Curve, term_names.size()> curves;
  bool has_contention = true;  ///< otherwise no flow slows another

  Curve& operator[](Term term) { return curves[static_cast<std::size_t>(term)]; }
  const Curve& operator[](Term term) const { return curves[static_cast<std::size_t>(term)]; }
  bool is_measured() const { return !(*this)[Term::latency].empty(); }

  LogGP log_gp() const;
};

struct Model {
  std::array<Level, tier_names.size()> levels;

  Level& operator[](Tier tier) { return levels[static_cast<std::size_t>(tier)]; }
  const Level& operator[](Tier tier) const { return levels[static_cast<std::size_t>(tier)]; }

  /// The LogGP form, in which every curve is one straight line.
  Model straightened() const;
  Model without_contention() const;
};

}  // namespace tutti
