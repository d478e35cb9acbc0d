// Packs rows that lie a row apart, beside one device-to-device copy of as many bytes and beside a copy for each row.
// usage: gpu_pack PLUG_IN_FOLDER [MEBIBYTES]      (256 by default, which no GPU's cache holds)

#include <chrono>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "gpu/gpus.hpp"

using namespace tutti;
using namespace tutti::gpu;

namespace {

/// In GB/s, the best of several rounds.
template <class Run>
double rate_of(std::size_t bytes, Run run) {
  double best = 0;
  for (int round = 0; round < 8; ++round) {
    const auto start = std::chrono::steady_clock::now();
    run();
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, static_cast<double>(bytes) / time.count());
  }
  return best;
}

void measure(Gpus& gpus, std::size_t bytes) {
  Gpu& gpu = gpus.start(0);
  Allocation context;
  Queue* queue = nullptr;
  if (gpus.driver.start(0, context) != nullptr || gpus.driver.make_queue(context.context, queue) != nullptr)
    throw Error("cannot make a stream");
  const Block rows = gpu.on_device.take(2 * bytes);
  const Block packed = gpu.on_device.take(bytes);
  const auto copy_rate = [&](const End& to, const End& from) {
    return rate_of(bytes, [&] {
      gpu.copy(to, from, {0, bytes});
      gpu.finish();
    });
  };
  const double whole = copy_rate(End::in(packed), End::in(rows));
  std::printf("one copy of %zu MiB: %.1f GB/s\n%9s %11s %11s %13s %11s %13s\n", bytes / mib, whole, "row bytes",
              "pack GB/s", "unpack", "copy per row", "pack / one", "pack / rows");

  for (const std::size_t row_bytes : {8, 64, 72, 256, 1024, 4096}) {
    const Layout layout = Layout::run(row_bytes).repeated(2, 2 * row_bytes);
    const End strided = gpu.end_of({rows.get(), bytes, &layout});
    const double pack = copy_rate(End::in(packed), strided);
    const double unpack = copy_rate(strided, End::in(packed));
    const std::size_t count = std::min<std::size_t>(bytes / row_bytes, 4096);
    const double by_row = rate_of(count * row_bytes, [&] {
      for (std::size_t at = 0; at < count * row_bytes; at += row_bytes)
        queue->copy(address_of(packed.get()) + at, address_of(rows.get()) + 2 * at, row_bytes);
      void* event = nullptr;
      Failure failure = queue->mark(event);
      for (bool has_passed = false; failure == nullptr && !has_passed;) failure = queue->test(event, has_passed);
      if (failure != nullptr) throw Error(failure);
    });
    std::printf("%9zu %11.1f %11.1f %13.3f %10.0f%% %12.0fx\n", row_bytes, pack, unpack, by_row, 100 * pack / whole,
                pack / by_row);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  std::string reason = "usage: gpu_pack PLUG_IN_FOLDER [MEBIBYTES]";
  const std::unique_ptr<Gpus> gpus = argc > 1 ? Gpus::load(argv[1], reason) : nullptr;
  if (!gpus) throw Error(reason);
  measure(*gpus, std::max(argc > 2 ? std::atoi(argv[2]) : 256, 1) * mib);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
