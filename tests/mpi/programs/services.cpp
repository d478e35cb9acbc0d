// Uses <tutti/wait.h> on three ranks, as the argument says. Rank 0 is the server.
#include <poll.h>
#include <sys/resource.h>

#include <cmath>
#include <thread>
#include <tutti/wait.hpp>

#include "cases.hpp"

namespace {

using namespace std::chrono_literals;

int me() { return rank_in(MPI_COMM_WORLD); }

MPI_Request start_receive(void* data, int bytes, int source, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(data, bytes, MPI_BYTE, source, tag, MPI_COMM_WORLD, &request);
  return request;
}

long sleeps() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

void send_late(int bytes) {
  std::this_thread::sleep_for(me() * 20ms);
  const std::vector<char> data(bytes, static_cast<char>(me()));
  MPI_Send(data.data(), bytes, MPI_BYTE, 0, me(), MPI_COMM_WORLD);
}

/// Receives short and long messages from each client, by name and by wildcard.
template <class Wait>
void serve(Wait wait) {
  for (const bool has_wildcard : {false, true}) {
    for (const int bytes : {1, 3'000'000}) {
      MPI_Barrier(MPI_COMM_WORLD);
      if (me() != 0) {
        send_late(bytes);
        continue;
      }
      std::vector<std::vector<char>> data(3, std::vector<char>(bytes));
      std::vector<MPI_Request> requests(3, MPI_REQUEST_NULL);
      for (const int client : {1, 2})
        requests[client] = start_receive(data[client].data(), bytes, has_wildcard ? MPI_ANY_SOURCE : client, client);
      for (int left = 2; left > 0;) {
        for (const auto& [index, status] : wait(requests)) {
          EXPECT(status.MPI_SOURCE == index && data[index].back() == index && requests[index] == MPI_REQUEST_NULL);
          --left;
        }
      }
    }
  }
}

void time_limit() {
  int value = 0;
  int count = 0;
  int index = -1;
  MPI_Status status{};
  MPI_Request request = MPI_REQUEST_NULL;
  EXPECT(tutti_waitsome(1, &request, -1, &count, &index, &status) == MPI_SUCCESS && count == MPI_UNDEFINED);
  EXPECT(tutti_waitsome(1, &request, NAN, &count, &index, &status) == MPI_ERR_ARG);

  request = start_receive(&value, sizeof value, (me() + 1) % 3, 9);
  const double start = MPI_Wtime();
  const long earlier_sleeps = sleeps();
  EXPECT(tutti_waitsome(1, &request, 0.3, &count, &index, &status) == MPI_SUCCESS && count == 0);
  EXPECT(MPI_Wtime() - start > 0.299 && sleeps() > earlier_sleeps);
  MPI_Cancel(&request);
  EXPECT(tutti_waitsome(1, &request, INFINITY, &count, &index, &status) == MPI_SUCCESS && count == 1 && index == 0);

  if (me() == 2) std::this_thread::sleep_for(20ms);
  value = 1;
  MPI_Iallreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  EXPECT(tutti_waitsome(1, &request, -1, &count, &index, MPI_STATUSES_IGNORE) == MPI_SUCCESS && value == 3);

  serve([](std::vector<MPI_Request>& requests) { return tutti::wait_some(requests, 5ms); });
}

bool is_readable(int descriptor, int milliseconds) {
  pollfd watched{descriptor, POLLIN};
  return poll(&watched, 1, milliseconds) == 1;
}

void event_loop() {
  serve([](std::vector<MPI_Request>& requests) {
    std::vector<tutti::CompletedRequest> completed = tutti::wait_some(requests, 0s);
    const auto [descriptor, timeout] = tutti::wait_descriptor();
    EXPECT(timeout >= 0s && timeout <= 20ms);
    if (completed.empty()) is_readable(descriptor, static_cast<int>(std::ceil(timeout / 1ms)));
    return completed;
  });
}

/// The loop ignores the time, so only the descriptor can end it.
void descriptor() {
  const int number = tutti::wait_descriptor().descriptor;
  for (int round = 0; round < 20 && me() < 2; ++round) {
    char value = 0;
    if (me() == 1) {
      MPI_Recv(&value, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Send(&value, 1, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
      continue;
    }
    std::vector requests{start_receive(&value, 1, MPI_ANY_SOURCE, 0)};
    do {
      EXPECT(tutti::wait_some(requests, 0s).empty());
    } while (is_readable(number, 2));
    MPI_Send(&value, 1, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    do {
      EXPECT(is_readable(number, 60'000));
    } while (tutti::wait_some(requests, 0s).empty());
    EXPECT(tutti::wait_descriptor().descriptor == number);
  }
}

bool is_cancelled_by_waiting(MPI_Request& request) {
  MPI_Status status{};
  int is_cancelled = 0;
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &is_cancelled);
  return is_cancelled != 0;
}

/// Of three like sends the second is cancelled, and then the first in vain. No call of <tutti/wait.h> comes before.
void cancel_with(decltype(&MPI_Isend) start, int bytes, int receiver) {
  std::vector<std::vector<char>> data;
  std::vector<MPI_Request> requests(3);
  for (char number = 0; number < 3 && me() == 0; ++number) {
    start(data.emplace_back(bytes, number).data(), bytes, MPI_BYTE, receiver, 0, MPI_COMM_WORLD, &requests[number]);
    if (start == MPI_Send_init) MPI_Start(&requests[number]);
  }
  if (me() == 0) {
    int is_done = 0;
    if (bytes != 5000) MPI_Request_get_status(requests[1], &is_done, MPI_STATUS_IGNORE);
    EXPECT(is_cancelled_by_waiting(requests[1]));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  for (char number = 0; number < 3 && me() == receiver; number += 2) {
    std::vector<char> got(bytes, -1);
    MPI_Recv(got.data(), bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT(got == std::vector<char>(bytes, number));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (me() == 0) {
    EXPECT(!is_cancelled_by_waiting(requests[0]));
    MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    if (start == MPI_Send_init) std::ranges::for_each(requests, [](MPI_Request& each) { MPI_Request_free(&each); });
  }
  int is_left = 0;
  MPI_Iprobe(0, 0, MPI_COMM_WORLD, &is_left, MPI_STATUS_IGNORE);
  EXPECT(is_left == 0);
  MPI_Barrier(MPI_COMM_WORLD);
}

void cancel() {
  static std::vector<char> attached(20'000'000);
  MPI_Buffer_attach(attached.data(), static_cast<int>(attached.size()));
  for (const auto start : {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Send_init}) {
    for (const int bytes : {0, 8, 5000, 60'000, 3'000'000}) {
      for (const int receiver : {0, 1}) cancel_with(start, bytes, receiver);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run_case(
      argc, argv,
      {{"time_limit", time_limit}, {"event_loop", event_loop}, {"descriptor", descriptor}, {"cancel", cancel}});
}
