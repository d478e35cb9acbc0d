#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <memory_resource>
#include <ostream>
#include <random>
#include <vector>

#include "coll/select/team.hpp"

namespace tutti::test {

/// How a reduction combines its 32-bit words.
enum class Arithmetic : std::uint8_t {
  wrapping_sum,
  cancelling_floats,  ///< any other order gives other bits
  affine_maps,        ///< a user's operator that does not commute
};

/// One collective call, as all ranks agree on it.
struct Scenario {
  Collective collective = Collective::barrier;
  std::size_t words = 0;  ///< per block; in `v` forms the most, with some blocks empty
  int root = 0;
  bool in_place = false;
  bool gaps = false;  ///< whether some ranks' buffers have a gap after each word
  Arithmetic arithmetic = Arithmetic::wrapping_sum;
  std::uint32_t seed = 0;

  /// Everything but the collective and the size is drawn from `random`.
  static Scenario draw(std::mt19937& random, Collective collective, std::size_t words, int ranks);
};

std::ostream& operator<<(std::ostream& out, const Scenario& scenario);

/// One rank's buffers for a scenario, and what they must hold afterwards, worked out word by word. They come from the
/// default memory resource.
class Trial {
 public:
  Trial(const Scenario& scenario, int rank, int ranks);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const Call& call() const { return call_; }
  std::size_t block_bytes() const;

  /// Whether results are right, and gaps and inputs untouched.
  ::testing::AssertionResult verify() const;

 private:
  /// Blocks of words, one after the other.
  struct Area {
    std::pmr::vector<std::uint32_t> memory;
    std::pmr::vector<std::uint32_t> expected;
    std::vector<std::size_t> starts;
    std::vector<Buffer> blocks;
    std::size_t pitch = 1;

    void lay_out(const std::vector<std::size_t>& lengths, bool gaps);
    std::size_t words(int block) const { return blocks[block].bytes / sizeof(std::uint32_t); }
    std::size_t index(int block, std::size_t word) const { return starts[block] + word * pitch; }
    Blocks all(bool as_list) const;
  };

  std::size_t length(int from, int to) const;
  std::uint32_t word(int from, int to, std::size_t index) const;
  std::uint32_t reduced(int inputs, int to, std::size_t index) const;
  void fill(Area& area, int block, int to);
  void prepare_transfer();
  void prepare_reduction();

  Scenario scenario_;
  int rank_;
  int ranks_;
  Area input_;
  Area output_;
  Call call_;
};

/// Runs a call whose blocks are equal, with the algorithm that the team's plan selects.
Result run_call(Team& team, Collective collective, const Call& call);

/// Runs the scenario on a team, with the algorithm that its plan selects, and checks the result.
void run_and_verify(Team& team, const Scenario& scenario, const Bootstrap& group);

}  // namespace tutti::test
