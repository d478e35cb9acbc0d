// The kernels behind the plug-in, on the double or on a GPU.

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>
#include <deque>
#include <random>

#include "gpu/copy_pipeline.hpp"
#include "gpu/gpus.hpp"
#include "gpu/program_memory.hpp"

namespace tutti::gpu_test {
namespace {

using namespace gpu;
using Bytes = std::vector<std::byte>;

class Kernels : public testing::Test {
 protected:
  void SetUp() override {
    std::string reason;
    static Gpus* const all = Gpus::load(std::getenv("PLUG_INS"), reason).release();
    ASSERT_NE(gpus = all, nullptr) << reason;
    use_gpu(0);
    gpu = &gpus->start(0);
  }

  Bytes random_bytes(std::size_t bytes) {
    Bytes all(bytes);
    // Extreme exponents make infinities, NaNs and subnormals.
    std::ranges::generate(
        all, [&] { return static_cast<std::byte>(random() % 4 > 0 ? random() : 0x7f + random() % 2 * 0x81); });
    return all;
  }

  std::byte* on_device(const Bytes& bytes) {
    const ProgramMemory& block = blocks.emplace_back(Where::device, bytes.size());
    block.write(0, bytes.data(), bytes.size());
    gpu->follow_programs_copies(address_of(block.data()));
    return reinterpret_cast<std::byte*>(block.data());
  }

  Bytes contents(const std::byte* address, std::size_t bytes) const {
    Bytes all(bytes);
    blocks[0].read(address_of(address) - address_of(blocks[0].data()), all.data(), bytes);
    return all;
  }

  void check_reduce(Element element, Operator op, std::size_t elements, std::size_t offset) {
    const std::size_t bytes = elements * element_bytes(element);
    std::array<Bytes, 4> inputs;
    std::array<const void*, 4> on_host{};
    std::array<Address, 4> sources{};
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i] = random_bytes(offset + bytes);
      on_host[i] = inputs[i].data() + offset;
      sources[i] = address_of(on_device(inputs[i]) + offset);
    }
    Bytes expected(bytes);
    find_reduce_kernel(op, element, Simd::baseline)(expected.data(), on_host.data(), on_host.size(), elements);

    const Address carry = address_of(on_device(Bytes(2 * bytes)));
    std::byte* other = on_device(Bytes(bytes));
    gpu->reduce({0, {sources[0], sources[1]}, carry, {}, elements, 2, 0, element, op});
    gpu->reduce({carry, {sources[2], sources[3]}, 0, {sources[2], address_of(other)}, elements, 2, 2, element, op});
    gpu->finish();
    EXPECT_EQ(contents(other, bytes), expected)
        << "element " << static_cast<int>(element) << ", operator " << static_cast<int>(op);
    EXPECT_EQ(contents(reinterpret_cast<std::byte*>(sources[2]), bytes), expected);
    blocks.clear();
  }

  Gpus* gpus = nullptr;
  Gpu* gpu = nullptr;
  std::mt19937 random{1};
  std::deque<ProgramMemory> blocks;
};

TEST_F(Kernels, ReduceToTheBitsOfTheCpuAlsoThroughACarry) {
  for (std::size_t index = 0; index < element_count; ++index) {
    const auto element = static_cast<Element>(index);
    for (std::size_t op = 0; op < operator_count && can_reduce(element); ++op) {
      if (find_reduce_kernel(static_cast<Operator>(op), element, Simd::baseline) == nullptr) continue;
      check_reduce(element, static_cast<Operator>(op), 20'011, 0);
      check_reduce(element, static_cast<Operator>(op), 131, element_bytes(element));
    }
  }
}

TEST_F(Kernels, CopyRowsToOtherRowsAtEveryAlignment) {
  for (const std::size_t row_bytes : {1, 6, 20, 64, 1000}) {
    for (const std::ptrdiff_t offset : {0, 1, 2, 4, 8}) {
      const Layout narrow = Layout::run(row_bytes).repeated(2, 2 * row_bytes + 16).moved(offset);
      const Layout wide = Layout::run(3 * row_bytes).repeated(5, 4 * row_bytes).repeated(2, 21 * row_bytes);
      const std::size_t bytes = 600 * row_bytes;
      Bytes source = random_bytes(600 * (2 * row_bytes + 16));
      Bytes expected = random_bytes(840 * row_bytes);
      const End from = gpu->end_of({on_device(source), bytes, &narrow});
      std::byte* target = on_device(expected);
      const Span span{16 * row_bytes, bytes - 16 * row_bytes - 1};
      gpu->copy(gpu->end_of({target, bytes, &wide}), from, span);
      gpu->finish();
      copy({expected.data(), bytes, &wide}, {source.data(), bytes, &narrow}, span.position, span.bytes);
      EXPECT_EQ(contents(target, expected.size()), expected) << row_bytes << " + " << offset;
    }
  }
}

TEST_F(Kernels, PackWhatIsPendingTogetherInOneLaunch) {
  const Layout irregular = Layout::sequence({Layout::run(8), Layout::run(4).moved(12)}).repeated(2, 32);
  Bytes source = random_bytes(3200);
  std::vector<StagingBuffer::Piece> pieces(Moves::most, {{on_device(source), 1200, &irregular}, gpu, 1200});
  const std::uint64_t before = gpus->counts.launches;
  StagingBuffer staging_buffer(*gpu, pieces);
  staging_buffer.fill();
  EXPECT_EQ(gpus->counts.launches - before, 1);
  Bytes expected(1200);
  irregular.pack(source.data(), 0, expected.data(), expected.size());
  for (std::size_t i = 0; i < pieces.size(); ++i)
    EXPECT_EQ(std::memcmp(staging_buffer.data() + i * 1200, expected.data(), 1200), 0);
}

TEST_F(Kernels, LeaveALoneContiguousCopyToACopyEngine) {
  constexpr std::size_t bytes = 100;
  Bytes source = random_bytes(3 * bytes);
  const std::byte* from = on_device(source);
  for (const std::size_t copies : {1, 2, 3, 1}) {
    const Block target = gpu->pinned.take(source.size());
    std::memset(target.get(), 0, source.size());
    const std::uint64_t before = gpus->counts.launches;
    for (std::size_t i = 0; i < copies; ++i) gpu->copy(End::in(target), {{address_of(from)}}, {i * bytes, bytes});
    gpu->finish();
    EXPECT_EQ(gpus->counts.launches - before, copies > 1 ? 1 : 0);
    EXPECT_EQ(std::memcmp(target.get(), source.data(), copies * bytes), 0);
  }
}

TEST_F(Kernels, FeedEachStretchInTimeAndTakeItBack) {
  constexpr std::size_t bytes = 1'000'003;
  Bytes data = random_bytes(bytes);
  std::byte* address = on_device(data);
  const StagingBuffer::Piece piece{{address, bytes}, gpu, bytes, bytes};
  StagingBuffer staging_buffer(*gpu, {&piece, 1});
  const std::uint64_t before = gpus->counts.fed;
  CopyPipeline copy_pipeline(&staging_buffer, &staging_buffer, 64 * kib);
  for (std::size_t position = 0; position < bytes; position += 50'000) {
    const std::size_t end = std::min(position + 50'000, bytes);
    copy_pipeline.need(end);
    ASSERT_EQ(std::memcmp(staging_buffer.data() + position, &data[position], end - position), 0);
    for (std::size_t i = position; i < end; ++i) staging_buffer.data()[i] = data[i] = ~data[i];
    copy_pipeline.offer(end);
  }
  staging_buffer.drain();
  gpus->finish();
  EXPECT_EQ(contents(address, bytes), data);
  EXPECT_EQ(gpus->counts.fed - before, 30);
}

TEST_F(Kernels, KeepABlockUntilItsCopyHasRunAndThenUseItAgain) {
  std::byte* target = on_device(Bytes(100'000));
  Block block = gpu->pinned.take(100'000);
  const std::byte* first = block.get();
  gpu->copy({{address_of(target)}}, End::in(block), {0, 100'000});
  block.reset();
  const Block other = gpu->pinned.take(100'000);
  EXPECT_NE(other.get(), first);
  gpu->finish();
  EXPECT_EQ(gpu->pinned.take(99'000).get(), first);
}

TEST_F(Kernels, KnowEveryKindOfMemory) {
  for (const Where where : {Where::host, Where::device, Where::pooled, Where::managed, Where::pinned}) {
    const ProgramMemory memory(where, 1000);
    Allocation allocation;
    EXPECT_EQ(gpus->owner_of(memory.data() + 999, allocation),
              where == Where::host || where == Where::pinned ? nullptr : gpu);
    EXPECT_EQ(allocation.is_managed(), where == Where::managed);
    Address base = 0;
    EXPECT_EQ(gpu->offer(address_of(memory.data()), address_of(memory.data()) + 1000, base).has_value(),
              where == Where::device);
  }
}

TEST_F(Kernels, AskAboutAHostPageOnceUntilTheDriverMapsMemory) {
  constexpr std::size_t bytes = 3 * mib;
  void* const page = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Allocation allocation;
  const std::uint64_t before = gpus->counts.queries;
  for (int round = 0; round < 3; ++round) EXPECT_EQ(gpus->owner_of(page, allocation), nullptr);
  EXPECT_EQ(gpus->counts.queries - before, 1);

  const ProgramMemory shorter_than_a_page(Where::device, 8);
  gpus->owner_of(shorter_than_a_page.data() + 8, allocation);
  EXPECT_EQ(gpus->owner_of(shorter_than_a_page.data(), allocation), gpu);

  munmap(page, bytes);
  // On the double it gets that very address.
  const ProgramMemory memory(Where::managed, bytes);
  EXPECT_FALSE(gpus->host_pages.has(page));
  EXPECT_EQ(gpus->owner_of(memory.data(), allocation), gpu);
}

TEST_F(Kernels, ShareOutTheScratchBlockAndNeverGrowIt) {
  using enum ScratchBlock::Use;
  Block first = gpu->scratch.take(messages, ScratchBlock::part_bytes / 2);
  const Block second = gpu->scratch.take(messages, ScratchBlock::part_bytes / 2);
  ASSERT_TRUE(first && second);
  EXPECT_EQ(gpu->scratch.take(messages, 1), nullptr);
  EXPECT_NE(gpu->scratch.take(collectives, ScratchBlock::part_bytes / 2), nullptr);
  const std::byte* freed = first.get();
  first.reset();
  EXPECT_EQ(gpu->scratch.take(messages, 1).get(), freed);
}

TEST(DeviceMemoryDeathTest, FaultsWhenTheCpuTouchesIt) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  use_gpu(0);
  const ProgramMemory memory(Where::device, 1);
  EXPECT_EXIT(*static_cast<volatile unsigned char*>(memory.data()) = 1, testing::KilledBySignal(SIGSEGV), "");
}

}  // namespace
}  // namespace tutti::gpu_test
