#include "support/scenario.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tutti::test {
namespace {

using C = Collective;
using Word = std::uint32_t;

constexpr Word untouched = 0xdeadbeef;

bool among(C collective, std::initializer_list<C> list) { return std::count(list.begin(), list.end(), collective) > 0; }
bool varies(C c) {
  return among(c, {C::gatherv, C::scatterv, C::allgatherv, C::alltoallv, C::alltoallw, C::reduce_scatter});
}
bool scatters_sums(C c) { return among(c, {C::reduce_scatter, C::reduce_scatter_block}); }
bool reduces(C c) { return scatters_sums(c) || among(c, {C::reduce, C::allreduce, C::scan, C::exscan}); }
bool transposes(C c) { return among(c, {C::alltoall, C::alltoallv, C::alltoallw}); }
bool scatters(C c) { return among(c, {C::scatter, C::scatterv}); }
bool gathers(C c) { return among(c, {C::gather, C::gatherv}); }

Word mix(Word a, Word b) {
  const Word x = (a ^ (b * 0x9e3779b9U)) * 0x85ebca6bU;
  return x ^ (x >> 15);
}

/// A word is the map x -> a x + b on 16 bits.
Word compose(Word f, Word g) { return ((f >> 16) * (g >> 16)) << 16 | (((f >> 16) * g + f) & 0xffff); }

class Composition final : public UserOperator {
  void apply(void* out, const void* const* inputs, std::size_t input_count, std::size_t elements) override {
    for (std::size_t at = 0; at < elements * sizeof(Word); at += sizeof(Word)) {
      Word total = 1U << 16;
      for (std::size_t i = 0; i < input_count; ++i) {
        Word next = 0;
        std::memcpy(&next, shifted(inputs[i], at), sizeof next);
        total = compose(total, next);
      }
      std::memcpy(shifted(out, at), &total, sizeof total);
    }
  }
};

Reduction reduction_for(Arithmetic arithmetic) {
  static Composition composition;
  static const Simd simd = supported_simd().front();
  if (arithmetic == Arithmetic::affine_maps)
    return {.user = &composition, .element_bytes = sizeof(Word), .order = Order::ranks};
  const Element element = arithmetic == Arithmetic::wrapping_sum ? Element::u32 : Element::f32;
  return {.kernel = find_reduce_kernel(Operator::sum, element, simd),
          .element_bytes = sizeof(Word),
          .order = element == Element::u32 ? Order::any : Order::one_pass};
}

}  // namespace

Scenario Scenario::draw(std::mt19937& random, Collective collective, std::size_t words, int ranks) {
  return {.collective = collective,
          .words = words,
          .root = static_cast<int>(random() % ranks),
          .in_place = random() % 3 == 0,
          .gaps = random() % 3 == 0,
          .arithmetic = static_cast<Arithmetic>(random() % 3),
          .seed = static_cast<Word>(random())};
}

std::ostream& operator<<(std::ostream& out, const Scenario& s) {
  return out << name_of(s.collective) << " of " << s.words << " words, root " << s.root << ", in place " << s.in_place
             << ", gaps " << s.gaps << ", arithmetic " << static_cast<int>(s.arithmetic) << ", seed " << s.seed;
}

void Trial::Area::lay_out(const std::vector<std::size_t>& lengths, bool gaps) {
  static const Layout every_other = Layout::run(sizeof(Word)).repeated(2, 2 * sizeof(Word));
  pitch = gaps ? 2 : 1;
  std::size_t end = 1;
  for (const std::size_t words : lengths) starts.push_back(std::exchange(end, end + words * pitch));
  expected = memory = std::pmr::vector<Word>(end + 1, untouched);
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    blocks.push_back(
        {reinterpret_cast<std::byte*>(&memory[starts[i]]), lengths[i] * sizeof(Word), gaps ? &every_other : nullptr});
  }
}

Blocks Trial::Area::all(bool as_list) const {
  if (as_list) return {.list = blocks.data()};
  return {blocks.front(), static_cast<std::ptrdiff_t>(blocks.front().bytes * pitch)};
}

/// `to` is -1 where all receivers get the same.
std::size_t Trial::length(int from, int to) const {
  if (!varies(scenario_.collective)) return scenario_.words;
  if (scatters_sums(scenario_.collective)) from = 0;
  if (transposes(scenario_.collective) && scenario_.in_place && from > to) std::swap(from, to);
  const Word draw = mix(mix(scenario_.seed, from), to);
  return draw % 4 == 0 ? 0 : draw / 4 % (scenario_.words + 1);
}

Word Trial::word(int from, int to, std::size_t index) const {
  const Word bits = mix(mix(mix(scenario_.seed + 1, from), to), index);
  if (scenario_.arithmetic == Arithmetic::affine_maps) return bits | 1U << 16;  // odd factors keep every input visible
  if (scenario_.arithmetic == Arithmetic::cancelling_floats) return (bits & 0x8fffffffU) | 0x30000000U;
  return bits;
}

Word Trial::reduced(int inputs, int to, std::size_t index) const {
  Word total = word(0, to, index);
  for (int from = 1; from < inputs; ++from) {
    const Word next = word(from, to, index);
    if (scenario_.arithmetic == Arithmetic::cancelling_floats) {
      total = std::bit_cast<Word>(std::bit_cast<float>(total) + std::bit_cast<float>(next));
    } else {
      total = scenario_.arithmetic == Arithmetic::affine_maps ? compose(total, next) : total + next;
    }
  }
  return total;
}

void Trial::fill(Area& area, int block, int to) {
  for (std::size_t i = 0; i < area.words(block); ++i) {
    area.expected[area.index(block, i)] = area.memory[area.index(block, i)] = word(rank_, to, i);
  }
}

void Trial::prepare_transfer() {
  const C c = scenario_.collective;
  const bool is_root = rank_ == scenario_.root;
  const bool deals = scatters(c) || transposes(c);
  const bool from_root = scatters(c) || c == C::bcast;
  const int address = deals ? rank_ : -1;
  call_.in_place = scenario_.in_place && c != C::bcast && (is_root || !(scatters(c) || gathers(c)));

  std::vector<std::size_t> sent;
  std::vector<std::size_t> received;
  for (int peer = 0; peer < ranks_; ++peer) {
    if (deals || peer == 0) sent.push_back(length(rank_, deals ? peer : -1));
    if (!from_root || peer == scenario_.root) received.push_back(length(peer, address));
  }
  input_.lay_out(sent, scenario_.gaps && mix(scenario_.seed, rank_) % 2 == 0);
  output_.lay_out(received, scenario_.gaps && mix(scenario_.seed, rank_) % 4 < 2);
  call_.send = deals ? input_.all(varies(c)) : Blocks{input_.blocks.front()};
  call_.receive = from_root ? Blocks{output_.blocks.front()} : output_.all(varies(c));

  for (int to = 0; to < static_cast<int>(sent.size()); ++to) fill(input_, to, deals ? to : -1);
  if (c == C::bcast) {
    call_.send = call_.receive;
    if (is_root) fill(output_, 0, -1);
  } else if (call_.in_place && scatters(c)) {
    call_.receive = {call_.send[rank_]};
    return;
  } else if (call_.in_place && transposes(c)) {
    call_.send = call_.receive;
    for (int to = 0; to < ranks_; ++to) fill(output_, to, to);
  } else if (call_.in_place) {
    call_.send = {call_.receive[rank_]};
    fill(output_, rank_, -1);
  }
  if (scatters(c) && !is_root) call_.send = {};
  if (gathers(c) && !is_root) {
    call_.receive = {};
    return;
  }
  for (int block = 0; block < static_cast<int>(received.size()); ++block) {
    for (std::size_t i = 0; i < output_.words(block); ++i) {
      output_.expected[output_.index(block, i)] = word(from_root ? scenario_.root : block, address, i);
    }
  }
}

void Trial::prepare_reduction() {
  const C c = scenario_.collective;
  const bool deals = scatters_sums(c);
  const int address = deals ? rank_ : -1;
  int inputs = c == C::scan ? rank_ + 1 : c == C::exscan ? rank_ : ranks_;
  if (c == C::reduce && rank_ != scenario_.root) inputs = 0;
  call_.in_place = scenario_.in_place && inputs > 0;
  call_.reduction = reduction_for(scenario_.arithmetic);

  std::vector<std::size_t> sent(deals ? ranks_ : 1);
  for (std::size_t to = 0; to < sent.size(); ++to) sent[to] = length(rank_, static_cast<int>(to));
  const std::size_t words = sent[deals ? rank_ : 0];
  input_.lay_out(sent, scenario_.gaps);
  output_.lay_out({words}, scenario_.gaps);
  for (int to = 0; to < static_cast<int>(sent.size()); ++to) fill(input_, to, deals ? to : -1);
  call_.send = deals ? input_.all(varies(c)) : Blocks{input_.blocks.front()};
  if (inputs == 0) return;

  Area& target = call_.in_place ? input_ : output_;
  call_.receive = {target.blocks.front()};
  call_.receive.first.bytes = words * sizeof(Word);
  for (std::size_t i = 0; i < words; ++i) target.expected[target.index(0, i)] = reduced(inputs, address, i);
}

Trial::Trial(const Scenario& scenario, int rank, int ranks) : scenario_(scenario), rank_(rank), ranks_(ranks) {
  call_.root = scenario.root;
  if (reduces(scenario.collective)) {
    prepare_reduction();
  } else if (scenario.collective != C::barrier) {
    prepare_transfer();
  }
}

std::size_t Trial::block_bytes() const { return varies(scenario_.collective) ? 0 : scenario_.words * sizeof(Word); }

::testing::AssertionResult Trial::verify() const {
  for (const Area* area : {&input_, &output_}) {
    if (area->memory == area->expected) continue;
    const auto [found, wanted] = std::mismatch(area->memory.begin(), area->memory.end(), area->expected.begin());
    return ::testing::AssertionFailure() << scenario_ << ": rank " << rank_ << " of " << ranks_ << " has " << *found
                                         << " for " << *wanted << " at word " << found - area->memory.begin()
                                         << (area == &input_ ? " of its input" : " of its output");
  }
  return ::testing::AssertionSuccess();
}

Result run_call(Team& team, Collective collective, const Call& call) {
  return team.run(team.choose(collective, call.send.first.bytes), {collective, call.send.first.bytes, call});
}

void run_and_verify(Team& team, const Scenario& scenario, const Bootstrap& group) {
  const Trial trial(scenario, group.rank(), group.size());
  const Plan::Choice& choice = team.choose(scenario.collective, trial.block_bytes());
  ASSERT_NE(choice.run, nullptr) << scenario;
  EXPECT_EQ(team.run(choice, {scenario.collective, trial.block_bytes(), trial.call()}), Result::ok) << scenario;
  EXPECT_TRUE(trial.verify());
}

}  // namespace tutti::test
