#include "mpi/support/harness.hpp"

#include <unistd.h>

#include "mpi/support/spy.h"

namespace tutti::mpi_test {
namespace {

MPI_Comm split_world(int color, int key, const char* name) {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, color, key, &comm);
  MPI_Comm_set_name(comm, name);
  return comm;
}

}  // namespace

Options& options() {
  static Options options;
  return options;
}

Path expect_path(Path expected, const std::string& call) {
  const long host_calls = spy_take_host_calls();
  if (!options().bare && !options().any_path) {
    if (expected == Path::tutti && host_calls != 0) fail(call + " went to the host");
    if (expected == Path::host && host_calls == 0) fail(call + " did not go to the host");
    if (host_calls > 1) fail(call + " reached the host " + std::to_string(host_calls) + " times");
  }
  return host_calls == 0 ? Path::tutti : Path::host;
}

void expect_message_path(Path expected) {
  const bool went_to_host = spy_take_host_messages() > 0;
  if (options().bare || options().any_path || expected == Path::either) return;
  if (went_to_host != (expected == Path::host))
    fail(went_to_host ? "a message went to the host" : "no message went to the host");
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

bool is_on_one_node(MPI_Comm comm) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  const bool is_whole = size_of(node) == size_of(comm);
  MPI_Comm_free(&node);
  return is_whole;
}

MPI_Comm duplicate(MPI_Comm comm) {
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(comm, &copy);
  return copy;
}

const std::vector<MPI_Comm>& communicators() {
  static const std::vector<MPI_Comm> all = {MPI_COMM_WORLD, split_world(0, -rank_in(), "the reversed world"),
                                            split_world(rank_in() % 2, 0, "every other rank"), MPI_COMM_SELF};
  return all;
}

std::vector<std::size_t> allowed_sizes(std::vector<std::size_t> bytes) {
  std::erase_if(bytes, [](std::size_t size) { return size > options().largest_bytes; });
  return bytes;
}

std::vector<std::size_t> threshold_sizes() {
  std::vector<std::size_t> bytes = {0, 4, 32, 36, 40, 44, 48, 52, 56, 60, 64, 68, 1984, 2024, 12288, 1'100'004};
  for (std::size_t power = 1024; power <= 128 * 1024; power *= 2) {
    bytes.insert(bytes.end(), {power - 4, power, power + 4});
  }
  return allowed_sizes(bytes);
}

std::vector<std::size_t> typical_sizes() { return allowed_sizes({12, 1000, 9000, 140'004}); }

std::string host_version() {
  char version[MPI_MAX_LIBRARY_VERSION_STRING] = {};
  int length = 0;
  MPI_Get_library_version(version, &length);
  return version;
}

bool mpi_is(std::string_view start) {
  std::string text = host_version();
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\t'; });
  return text.starts_with(start);
}

void sleep_microseconds(int microseconds) { usleep(microseconds); }

}  // namespace tutti::mpi_test
