#include "base/cpus.hpp"

#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <vector>

namespace tutti {
namespace {

TEST(Cpus, AllowedOnesIncludeTheCurrent) { EXPECT_TRUE(allowed_cpus()[sched_getcpu()]); }

TEST(Cpus, RanksAreOversubscribedWhereTheyOutnumberTheirOwnCpus) {
  const auto oversubscribed = [](const std::vector<CpuSet>& sets, int rank) { return is_oversubscribed(sets, rank); };
  EXPECT_FALSE(oversubscribed({0b01, 0b10}, 0));
  EXPECT_FALSE(oversubscribed({0b111, 0b111, 0b111}, 2));
  EXPECT_TRUE(oversubscribed({0b11, 0b11, 0b11}, 0));
  EXPECT_TRUE(oversubscribed({0b01, 0b01, 0b110}, 1));
  EXPECT_FALSE(oversubscribed({0b01, 0b01, 0b110}, 2));
}

class Quota : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }

  std::filesystem::path root = ::testing::TempDir() + "tutti-quota-" + std::to_string(getpid());
};

TEST_F(Quota, TightestAncestorCountsInVersion2) {
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  write("sys/fs/cgroup/cpu.max", "400000 100000\n");
  EXPECT_EQ(cpu_quota(root), 0.5);
}

TEST_F(Quota, ContainerSeesItsLimitAtTheMountInVersion1) {
  write("proc/self/cgroup", "3:cpuset:/box\n2:cpu,cpuacct:/box\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpu_quota(root), std::nullopt);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "150000\n");
  EXPECT_EQ(cpu_quota(root), 1.5);
}

}  // namespace
}  // namespace tutti
