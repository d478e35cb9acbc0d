// Runs GoogleTest on every rank. Each rank reports its own failures and exits with its own status, which the launcher
// turns into the job's.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <string_view>

#include "gpu/program_memory.hpp"
#include "mpi/support/harness.hpp"

namespace tutti::mpi_test {
namespace {

constexpr unsigned seconds_per_test = 120;
constexpr int failures_shown_per_test = 4;

std::array<char, 256> last_words;
thread_local std::array<char, 512> latest_call;

/// Names the test that hung or crashed, which the launcher cannot.
void die_in_test(int signal) {
  for (const std::string_view text : {last_words.data(), latest_call.data()}) {
    if (write(STDERR_FILENO, text.data(), text.size()) < 0) break;
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

class RankReporter : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    name_ = std::string(test.test_suite_name()) + "." + test.name();
    failures_ = 0;
    std::snprintf(last_words.data(), last_words.size(), "rank %d hung or crashed in %s\n", rank_, name_.c_str());
    latest_call[0] = 0;
    renew_time_limit();
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.skipped() && rank_ == 0) std::printf("skipped %s: %s\n", name_.c_str(), result.message());
    if (!result.failed()) return;
    if (++failures_ <= failures_shown_per_test || result.fatally_failed()) {
      const std::string place = result.file_name() == nullptr ? ""
                                                              : std::string(" at ") + result.file_name() + ":" +
                                                                    std::to_string(result.line_number());
      std::fprintf(stderr, "FAILED %s on rank %d%s: %s\n", name_.c_str(), rank_, place.c_str(), result.message());
    }
    // This rank is about to skip calls that its peers would wait for.
    if (result.fatally_failed()) MPI_Abort(MPI_COMM_WORLD, 1);
  }

  void OnTestEnd(const testing::TestInfo& test) override {
    if (failures_ > 0) {
      std::fprintf(stderr, "FAILED %s on rank %d, %d times in all\n", name_.c_str(), rank_, failures_);
    } else if (rank_ == 0 && !test.result()->Skipped()) {
      std::printf("passed on rank 0: %s (%ld ms)\n", name_.c_str(), static_cast<long>(test.result()->elapsed_time()));
    }
    std::fflush(stdout);
  }

  const int rank_ = rank_in();
  std::string name_;
  int failures_ = 0;
};

/// Listeners hear of a test's end in reverse order, so the reporter counts this one's failures.
class PathWatcher : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo&) override { expect_path(Path::tutti, "a collective"); }
};

bool parse_option(const std::string& word) {
  const auto number = [&] { return std::strtoull(word.c_str() + word.find('=') + 1, nullptr, 10); };
  if (word == "--bare") {
    options().bare = true;
  } else if (word == "--any-path") {
    options().any_path = true;
  } else if (word == "--compressible") {
    options().is_compressible = true;
  } else if (word == "--threads") {
    options().threads = true;
  } else if (word == "--form=nonblocking" || word == "--form=persistent") {
    options().form = word.ends_with("persistent") ? Form::persistent : Form::nonblocking;
  } else if (word == "--memory=device" || word == "--memory=mixed") {
    options().memory = word.substr(word.find('=') + 1);
  } else if (word.starts_with("--largest=")) {
    options().largest_bytes = number();
  } else if (word.starts_with("--seed=")) {
    options().seed = number();
  } else if (word.starts_with("--calls=")) {
    options().calls = number();
  } else {
    return false;
  }
  return true;
}

bool tutti_is_preloaded() {
  Dl_info info{};
  return dladdr(dlsym(RTLD_DEFAULT, "MPI_Barrier"), &info) != 0 &&
         std::string_view(info.dli_fname).ends_with("libtutti.so");
}

int run_tests(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  for (int i = 1; i < argc; ++i) {
    if (parse_option(argv[i])) continue;
    std::fprintf(
        stderr,
        "unknown option %s; there are --bare, --any-path, --compressible, --threads, --form=NAME, --memory=KIND, "
        "--largest=BYTES, --seed=N and --calls=N\n",
        argv[i]);
    return 2;
  }
  if (tutti_is_preloaded() == options().bare) {
    std::fprintf(stderr, "either preload libtutti.so or pass --bare\n");
    return 2;
  }
  // Keep freed buffers: faulting in new pages would take most of the time.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);

  if (options().threads) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  } else {
    MPI_Init(&argc, &argv);
  }
  if (options().memory != "host") gpu_test::use_gpu(rank_in());
  for (const int signal : {SIGALRM, SIGSEGV, SIGBUS, SIGABRT, SIGFPE}) std::signal(signal, die_in_test);

  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  delete tests.listeners().Release(tests.listeners().default_result_printer());
  tests.listeners().Append(new RankReporter);
  tests.listeners().Append(new PathWatcher);
  const int status = tests.Run();
  MPI_Finalize();
  if (tests.test_to_run_count() > 0) return status;
  std::fprintf(stderr, "the filter matches no test\n");
  return 2;
}

}  // namespace

void fail(const std::string& message) { ADD_FAILURE_AT(nullptr, -1) << message; }

void renew_time_limit() { alarm(seconds_per_test); }

void note_latest_call(const std::string& description) {
  std::snprintf(latest_call.data(), latest_call.size(), "  its latest checked call: %s\n", description.c_str());
}

}  // namespace tutti::mpi_test

int main(int argc, char** argv) { return tutti::mpi_test::run_tests(argc, argv); }
