#include "network/symmetry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace tutti::tools {
namespace {

/// A group's table grows with the square of this.
constexpr int most_elements = 2048;
constexpr std::size_t most_symmetries = 48;

/// The powers of `factor` modulo `turns`, up to the first that is 1 again. Empty if that is not among the `twists`
/// first.
std::set<int> powers_of(const Symmetry& symmetry) {
  std::set<int> powers;
  int power = 1;
  for (int i = 0; i < symmetry.twists; ++i) powers.insert(power = power * symmetry.factor % symmetry.turns);
  return power == 1 ? powers : std::set<int>();
}

}  // namespace

std::string Symmetry::describe() const {
  if (order() == 1) return "no symmetry";
  return fmt::format("{}-fold symmetry{}", order(), twists > 1 ? fmt::format(" ({} turns, twisted)", turns) : "");
}

std::vector<Symmetry> symmetries_for(int nodes, int degree) {
  std::vector<Symmetry> plain;
  std::vector<Symmetry> twisted;
  for (int order = 1; order <= std::min(nodes, most_elements); ++order) {
    if (nodes % order != 0) continue;
    plain.push_back({order});
    for (int twists = 2; 3 * twists <= order; ++twists) {
      std::set<std::set<int>> known = {{}};
      for (Symmetry one{order / twists, twists, 2}; order % twists == 0 && one.factor < one.turns; ++one.factor) {
        if (known.insert(powers_of(one)).second) twisted.push_back(one);
      }
    }
  }
  // Few orbits make each step quick and the search small, and too few leave no good graph in it.
  const auto oddness = [&](const Symmetry& one) {
    const double choices = 0.5 * degree * nodes / one.order();
    const double freedom = one.twists > 1 ? static_cast<double>(powers_of(one).size()) : 1;
    return std::abs(std::log2(choices / (one.twists > 1 ? 16 : 32))) - 0.5 * std::log2(freedom);
  };
  std::ranges::stable_sort(plain, {}, oddness);
  std::ranges::stable_sort(twisted, {}, oddness);
  plain.resize(std::min(plain.size(), most_symmetries / 4));
  twisted.resize(std::min(twisted.size(), most_symmetries - plain.size()));
  plain.insert(plain.end(), twisted.begin(), twisted.end());
  std::ranges::stable_sort(plain, {}, oddness);
  return plain;
}

GroupTable::GroupTable(const Symmetry& symmetry) : inverses_(symmetry.order()) {
  const auto [turns, twists, factor] = symmetry;
  products_.reserve(inverses_.size() * inverses_.size());
  for (int right = 0; right < order(); ++right) {
    for (int twist = 0, shift = right % turns; twist < twists; ++twist, shift = shift * factor % turns) {
      for (int turn = 0; turn < turns; ++turn) {
        products_.push_back((turn + shift) % turns + (twist + right / turns) % twists * turns);
        if (products_.back() == 0) inverses_[right] = turn + twist * turns;
      }
    }
    if (right != 0 && inverses_[right] == right) involutions_.push_back(right);
  }
}

}  // namespace tutti::tools
