#include "topology/fabric.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace tutti {
namespace {

TEST(Fabric, HasTheRateOfTheFastestActivePortOfRealHardware) {
  const std::filesystem::path classes = testing::TempDir() + "tutti-fabric-" + std::to_string(getpid());
  const auto add_port = [&](const char* device, const char* state, const char* rate) {
    const std::filesystem::path port = classes / "infiniband" / device / "ports/1";
    std::filesystem::create_directories(port);
    std::ofstream(port / "state") << state << '\n';
    std::ofstream(port / "rate") << rate << '\n';
    return find_fabric(classes).rdma_gigabits;
  };
  EXPECT_EQ(find_fabric(classes).rdma_gigabits, 0);
  EXPECT_EQ(add_port("rxe0", "4: ACTIVE", "10 Gb/sec (1X QDR)"), 0);
  EXPECT_EQ(add_port("mlx5_0", "1: DOWN", "400 Gb/sec (4X NDR)"), 0);
  EXPECT_EQ(add_port("mlx5_1", "4: ACTIVE", "25 Gb/sec (1X EDR)"), 25);
  EXPECT_EQ(add_port("mlx5_2", "4: ACTIVE", "100 Gb/sec (4X EDR)"), 100);
  std::filesystem::create_directories(classes / "cxi/cxi0");
  EXPECT_EQ(find_fabric(classes).rdma_gigabits, 200);
  std::filesystem::remove_all(classes);
}

}  // namespace
}  // namespace tutti
