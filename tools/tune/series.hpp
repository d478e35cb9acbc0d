#pragma once

#include <functional>
#include <memory>

#include "tune/lab.hpp"

namespace tutti::tools {

using Sizes = std::vector<std::size_t>;

/// Experiments that take turns, so that a drift of the machine strikes all alike, and what follows from each.
class Series {
 public:
  using Use = std::function<void(double bytes, const Sample& sample)>;

  void add(Party party, Collective collective, const Method& method, const Sizes& sizes, const Use& use) {
    for (const std::size_t bytes : sizes) {
      experiments_.push_back({party, {collective, bytes}, method});
      uses_.push_back(use);
    }
  }

  /// The samples are used in the order of their experiments.
  void run(Lab& lab) {
    const std::vector<Sample> samples = lab.probe(experiments_);
    for (std::size_t i = 0; i < samples.size(); ++i)
      uses_[i](static_cast<double>(experiments_[i].call.block_bytes), samples[i]);
  }

 private:
  std::vector<Experiment> experiments_;
  std::vector<Use> uses_;
};

/// Measures copies within a rank.
inline void add_copies(Series& series, Curve& copy) {
  // The shortest one shows what a call and its timing cost.
  series.add({Party::Kind::one}, Collective::allgather, {}, {4, 16 * kib, 256 * kib, 4 * mib},
             [&copy, least = std::make_shared<double>()](double bytes, const Sample& sample) {
               if (copy.empty()) *least = sample.slowest;
               copy.add(bytes, sample.slowest - *least);
             });
}

}  // namespace tutti::tools
