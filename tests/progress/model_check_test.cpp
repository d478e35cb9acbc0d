// The product's lock and doorbell under an exhaustive scheduler. Each also runs on a faulty system, to show that the
// checker finds the fault.

#include <gmock/gmock.h>

#include "progress/asymmetric_lock.hpp"
#include "progress/doorbell.hpp"
#include "progress/model_checker.hpp"

namespace tutti::test::model {
namespace {

using Word = ModelChecker::Word;

/// The owner takes the lock twice, once recursively, and the visitor tries twice. Under the lock each adds one to a
/// word with plain accesses, and a visitor that fails adds nothing. Returns how the word can fall short.
template <class System>
ModelChecker::Findings share_a_counter() {
  progress::AsymmetricLock<System> lock;
  const Word counter{};
  const Word visits{};
  const Word ended_threads{};
  const Word lost{};
  const auto add = [&] { counter.store(counter.load() + 1, std::memory_order_relaxed); };
  const auto end = [&] {
    if (ended_threads.fetch_add(1) == 1) lost.fetch_add(2 + visits.load() - counter.load());
  };
  const auto owner = [&] {
    lock.lock();
    lock.lock();
    lock.unlock();
    add();
    lock.unlock();
    lock.lock();
    add();
    lock.unlock();
    end();
  };
  const auto visitor = [&] {
    ModelChecker::Value done = 0;
    for (int attempt = 0; attempt < 2; ++attempt) {
      if (!lock.try_visit()) continue;
      add();
      ++done;
      lock.end_visit();
    }
    visits.fetch_add(done);
    end();
  };
  return ModelChecker::explore({owner, visitor}, lost);
}

TEST(ModelCheck, TheLockExcludesAndNeverHangs) {
  const ModelChecker::Findings findings = share_a_counter<ModelChecker>();
  EXPECT_FALSE(findings.can_hang);
  EXPECT_THAT(findings.ends, testing::ElementsAre(0));
  EXPECT_GT(findings.states, 1000);
}

TEST(ModelCheck, TheLockFailsIfOnlyTheVisitorIsFenced) {
  struct WithoutMembarrier : ModelChecker {
    static bool fence_all_threads() {
      static const Word unused{};
      return unused.fetch_add(0) == 0;
    }
  };
  EXPECT_THAT(share_a_counter<WithoutMembarrier>().ends, testing::Contains(1));
}

/// Two ranks each leave work with a plain store and ring. The thread sleeps until it has seen both.
template <class System>
ModelChecker::Findings ring_twice() {
  progress::BasicDoorbell<System> doorbell;
  const std::array<Word, 2> work{};
  const auto ringer = [&](int rank) {
    work[rank].store(1, std::memory_order_release);
    doorbell.ring();
  };
  const auto thread = [&] {
    for (std::uint32_t heard = 0; heard = doorbell.await_more_than(heard), work[0].load() + work[1].load() < 2;) {
    }
  };
  return ModelChecker::explore({[&] { ringer(0); }, [&] { ringer(1); }, thread}, work[0]);
}

TEST(ModelCheck, NoRingOfTheDoorbellIsLost) {
  const ModelChecker::Findings findings = ring_twice<ModelChecker>();
  EXPECT_FALSE(findings.can_hang);
  EXPECT_GT(findings.states, 100);
}

TEST(ModelCheck, ARingIsLostIfTheSleepDoesNotCompareTheWord) {
  struct WithoutComparison : ModelChecker {
    static void sleep_while(Word&, Value) {
      static Word zero;
      ModelChecker::sleep_while(zero, 0);
    }
  };
  EXPECT_TRUE(ring_twice<WithoutComparison>().can_hang);
}

}  // namespace
}  // namespace tutti::test::model
