#include "check/observer/communicators.hpp"

#include <algorithm>
#include <numeric>

#include "base/assert.hpp"
#include "mpi/runtime/runtime.hpp"

namespace tutti::mpi {

CheckedComms::CheckedComms(check::JournalWriter& journal_writer, check::Traffic& traffic, int job_rank)
    : journal_writer_(journal_writer), traffic_(traffic), job_rank_(job_rank) {
  require(native.Comm_group(abi.comm_world, &job_), "MPI_Comm_group");
  // The MPI calls this before it can give the handle to another communicator.
  const auto forget = [](Word handle, int, void*, void* self) {
    static_cast<CheckedComms*>(self)->registry_.erase(handle_in<CommHandle>(handle));
    return success;
  };
  require(native.Comm_create_keyval(copy_no_attribute, forget, &keyval_, this), "MPI_Comm_create_keyval");
  open(abi.comm_world, {}, check::world_id);
  open(abi.comm_self, {}, check::self_id(job_rank));
}

bool CheckedComms::find_members(CheckedComm& checked, CommHandle handle, bool is_inter) const {
  std::vector<int>& members = checked.members;
  for (const auto group_of : {native.Comm_group, native.Comm_remote_group}) {
    GroupHandle group{};
    require(group_of(handle, &group), "MPI_Comm_group");
    std::ranges::copy(checked.peers = job_ranks_of(group), std::back_inserter(members));
    native.Group_free(&group);
    if (!is_inter) break;
  }
  std::sort(members.begin(), members.end());
  return std::count(members.begin(), members.end(), abi.undefined) == 0;
}

/// The highest of the members' proposals, which no rank makes twice.
std::uint64_t CheckedComms::agree_on_origin(CommHandle handle, bool is_inter) {
  std::int64_t highest = std::int64_t{job_rank_} << 32 | ++proposals_;
  // A group of an intercommunicator gets the other's, and its own comes back in the second round.
  for (int round = 0; round <= static_cast<int>(is_inter); ++round) {
    std::int64_t heard = 0;
    require(native.Allreduce(&highest, &heard, 1, abi.int64_type, abi.op(Operator::max), handle), "MPI_Allreduce");
    highest = std::max(highest, heard);
  }
  return check::scramble(~highest);
}

void CheckedComms::enter(const std::shared_ptr<CheckedComm>& checked, std::uint64_t id, check::Site maker) {
  const progress::Progress::Lock lock(runtime->progress);
  open_[checked->id = id] = checked;
  traffic_.open(id);
  checked->position = {.last = {.comm = id}, .maker = maker};
  checked->shown = journal_writer_.take_position();
  checked->publish();
}

std::shared_ptr<CheckedComm> CheckedComms::open_object(const CheckedComm& parent, check::Site maker) {
  auto checked = std::make_shared<CheckedComm>();
  checked->rank = parent.rank;
  checked->size = parent.size;
  checked->members = parent.members;
  checked->peers = parent.peers;
  enter(checked, origin_of(parent.position.last), maker);
  return checked;
}

void CheckedComms::open(CommHandle handle, check::Site maker, std::optional<std::uint64_t> origin) {
  int is_inter = 0;
  native.Comm_test_inter(handle, &is_inter);
  auto checked = std::make_shared<CheckedComm>();
  if (!find_members(*checked, handle, is_inter != 0)) return;
  native.Comm_rank(handle, &checked->rank);
  native.Comm_size(handle, &checked->size);
  if (is_inter != 0) native.Comm_remote_size(handle, &checked->remote_size);

  const bool is_predefined = maker.address == 0;
  std::uint64_t id = origin ? *origin : agree_on_origin(handle, is_inter != 0);
  if (!is_predefined) id = std::accumulate(checked->members.begin(), checked->members.end(), id, check::combine);
  enter(checked, id, maker);
  if (registry_.insert(handle, std::move(checked)).second && !is_predefined)
    require(native.Comm_set_attr(handle, keyval_, nullptr), "MPI_Comm_set_attr");
}

void CheckedComms::close(CheckedComm& checked, check::Site ender) {
  const progress::Progress::Lock lock(runtime->progress);
  if (open_.erase(checked.position.last.comm) == 0) return;
  if (ender.function != static_cast<Word>(Function::Finalize)) traffic_.close(checked.position.last.comm);
  checked.is_checked = false;
  checked.position.ender = ender;
  checked.publish();
  if (checked.shown != nullptr) journal_writer_.leave_position(checked.shown);
  const int members = narrow<int>(checked.members.size());
  balance_ += check::counterweight(checked.members.front() == job_rank_, members) * checked.position.last.chain *
              (check::scramble(checked.position.last.comm) | 1);
}

std::uint64_t CheckedComms::close_all(check::Site ender) {
  while (!open_.empty()) close(*std::shared_ptr(open_.begin()->second), ender);
  native.Group_free(&job_);
  return balance_;
}

}  // namespace tutti::mpi
