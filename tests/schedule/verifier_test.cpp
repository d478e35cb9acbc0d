#include "support/verifier.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"

namespace tutti {
namespace {

using Steps = std::vector<Step>;

Schedule replay(const Steps* steps) {
  for (const Step& step : *steps) co_yield step;
}

/// What the verifier finds in an allreduce of one cell between two nodes.
std::string fault_in(const Steps& first, const Steps& second) {
  try {
    verify({.collective = Collective::allreduce, .nodes = 2, .keeps_order = true},
           [&](Position position) { return replay(position.node == 0 ? &first : &second); });
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
}

TEST(Verifier, FindsEachKindOfFault) {
  using testing::HasSubstr;
  const Cells data{0, 1};
  const Step wait = Step::wait();
  const Step send = Step::send(1, data);
  const Step receive = Step::receive(1, data.in(Area::spare));
  const Step reduce = Step::reduce(data, false);
  const Steps other = {Step::receive(0, data.in(Area::spare)), Step::send(0, data), wait, Step::reduce(data, true)};

  EXPECT_EQ(fault_in({receive, send, wait, reduce}, other), "none");
  EXPECT_THAT(fault_in({receive, send, wait}, other), HasSubstr("wrong inputs"));
  EXPECT_THAT(fault_in({receive, send, wait, reduce, reduce}, other), HasSubstr("wrong inputs"));
  EXPECT_THAT(fault_in({receive, send, wait, Step::reduce(data, true)}, other), HasSubstr("out of order"));
  EXPECT_THAT(fault_in({receive, send, reduce}, other), HasSubstr("on its way"));
  EXPECT_THAT(fault_in({reduce}, other), HasSubstr("holds nothing"));
  EXPECT_THAT(fault_in({receive, send, wait, reduce, send}, other), HasSubstr("waits for ever"));
  EXPECT_THAT(fault_in({send, wait, receive}, {other[1], wait, other[0]}), HasSubstr("waits for ever"));
  EXPECT_THAT(fault_in({Step::send(2, data)}, other), HasSubstr("peer that does not exist"));
}

}  // namespace
}  // namespace tutti
