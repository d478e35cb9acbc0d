#include "mpi/face/check/ledgers.hpp"

#include <algorithm>
#include <numeric>

namespace tutti::mpi {

Ledgers::Ledgers(check::JournalWriter& journal_writer, int job_rank)
    : journal_writer_(journal_writer), job_rank_(job_rank) {
  require(host.Comm_group(MPI_COMM_WORLD, &job_), "MPI_Comm_group");
  // The host calls this before it can give the handle to another communicator.
  const auto forget = [](MPI_Comm handle, int, void*, void* self) {
    static_cast<Ledgers*>(self)->registry_.erase(handle);
    return MPI_SUCCESS;
  };
  require(host.Comm_create_keyval(copy_no_attribute<MPI_Comm>, forget, &keyval_, this), "MPI_Comm_create_keyval");
  open(MPI_COMM_WORLD, {}, check::world_id);
  open(MPI_COMM_SELF, {}, check::self_id(job_rank));
}

std::vector<int> Ledgers::members_of(MPI_Comm handle, bool is_inter) const {
  std::vector<int> members;
  for (const auto group_of : {host.Comm_group, host.Comm_remote_group}) {
    MPI_Group group{};
    require(group_of(handle, &group), "MPI_Comm_group");
    std::ranges::copy(translate(group, job_), std::back_inserter(members));
    host.Group_free(&group);
    if (!is_inter) break;
  }
  std::sort(members.begin(), members.end());
  return std::count(members.begin(), members.end(), MPI_UNDEFINED) == 0 ? members : std::vector<int>();
}

/// The highest of the members' proposals, which no rank makes twice.
std::uint64_t Ledgers::agree_on_origin(MPI_Comm handle, bool is_inter) {
  std::int64_t highest = std::int64_t{job_rank_} << 32 | ++proposals_;
  // A group of an intercommunicator gets the other's, and its own comes back in the second round.
  for (int round = 0; round <= static_cast<int>(is_inter); ++round) {
    std::int64_t heard = 0;
    require(host.Allreduce(&highest, &heard, 1, MPI_INT64_T, MPI_MAX, handle), "MPI_Allreduce");
    highest = std::max(highest, heard);
  }
  return check::scramble(~highest);
}

void Ledgers::open(MPI_Comm handle, check::Site maker, std::optional<std::uint64_t> origin) {
  int is_inter = 0;
  host.Comm_test_inter(handle, &is_inter);
  auto ledger = std::make_shared<Ledger>();
  ledger->members = members_of(handle, is_inter != 0);
  if (ledger->members.empty()) return;
  host.Comm_rank(handle, &ledger->rank);
  host.Comm_size(handle, &ledger->size);
  if (is_inter != 0) host.Comm_remote_size(handle, &ledger->remote_size);

  const bool is_predefined = maker.address == 0;
  std::uint64_t id = origin ? *origin : agree_on_origin(handle, is_inter != 0);
  if (!is_predefined) id = std::accumulate(ledger->members.begin(), ledger->members.end(), id, check::combine);
  {
    const std::lock_guard lock(mutex_);
    open_[id] = ledger;
  }
  ledger->position = {.last = {.comm = id}, .maker = maker};
  ledger->shown = journal_writer_.take_position();
  ledger->show();
  if (registry_.insert(handle, std::move(ledger)).second && !is_predefined)
    require(host.Comm_set_attr(handle, keyval_, nullptr), "MPI_Comm_set_attr");
}

void Ledgers::close(Ledger& ledger, check::Site ender) {
  const std::lock_guard lock(mutex_);
  if (open_.erase(ledger.position.last.comm) == 0) return;
  ledger.is_checked = false;
  ledger.position.ender = ender;
  ledger.show();
  if (ledger.shown != nullptr) journal_writer_.leave_position(ledger.shown);
  const int members = static_cast<int>(ledger.members.size());
  balance_ += check::counterweight(ledger.members.front() == job_rank_, members) * ledger.position.last.chain *
              (check::scramble(ledger.position.last.comm) | 1);
}

std::uint64_t Ledgers::close_all(check::Site ender) {
  while (!open_.empty()) close(*std::shared_ptr(open_.begin()->second), ender);
  host.Group_free(&job_);
  return balance_;
}

}  // namespace tutti::mpi
