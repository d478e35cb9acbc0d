#include "mpi/face/communicators.hpp"

#include "base/per_thread.hpp"
#include "mpi/face/host_bootstrap.hpp"

namespace tutti::mpi {
namespace {

constexpr std::string_view freed_mark = " (freed)";

std::string name_of(MPI_Comm handle) {
  char name[MPI_MAX_OBJECT_NAME] = {};
  int length = 0;
  host.Comm_get_name(handle, name, &length);
  return name;
}

}  // namespace

std::vector<int> ranks_in(MPI_Group group, MPI_Comm handle) {
  MPI_Group members{};
  require(host.Comm_group(handle, &members), "MPI_Comm_group");
  std::vector<int> translated = translate(members, group);
  host.Group_free(&members);
  return translated;
}

bool is_within(MPI_Comm handle, int size, MPI_Group group) {
  int group_size = 0;
  host.Group_size(group, &group_size);
  return size <= group_size && std::ranges::count(ranks_in(group, handle), MPI_UNDEFINED) == 0;
}

Communicators::Communicators(LazyEngine& engine) : engine_(engine) {
  const std::vector<int> ranks = engine.node_map().job_ranks();
  MPI_Group world{};
  require(host.Comm_group(world_, &world), "MPI_Comm_group");
  require(host.Group_incl(world, static_cast<int>(ranks.size()), ranks.data(), &node_group_), "MPI_Group_incl");
  host.Group_free(&world);
  // The host calls this before it can give the handle to another communicator, whichever binding freed it.
  const auto forget = [](MPI_Comm handle, int, void*, void* self) {
    auto& all = *static_cast<Communicators*>(self);
    if (all.before_forgetting) all.before_forgetting(handle);
    all.registry_.erase(handle);
    return MPI_SUCCESS;
  };
  require(host.Comm_create_keyval(copy_attribute, forget, &keyval_, this), "MPI_Comm_create_keyval");
  if (!host.has_sessions) return;
  add_attribute(world_);
  add_attribute(MPI_COMM_SELF);
}

void Communicators::close() {
  registry_.clear();
  host.Group_free(&node_group_);
}

Refusal Communicators::refusal_for(MPI_Comm handle, int size) const {
  int is_inter = 0;
  require(host.Comm_test_inter(handle, &is_inter), "MPI_Comm_test_inter");
  if (is_inter != 0) return Refusal::intercommunicator;
  return is_within(handle, size, node_group_) ? Refusal::none : Refusal::beyond_node;
}

bool Communicators::has_attribute(MPI_Comm handle) const {
  void* value = nullptr;
  int is_set = 0;
  host.Comm_get_attr(handle, keyval_, static_cast<void*>(&value), &is_set);
  return is_set != 0;
}

void Communicators::add_attribute(MPI_Comm handle) {
  if (!has_attribute(handle)) require(host.Comm_set_attr(handle, keyval_, nullptr), "MPI_Comm_set_attr");
}

bool Communicators::descends_from_world(MPI_Comm handle) const { return !host.has_sessions || has_attribute(handle); }

void Communicators::note_child(MPI_Comm parent, MPI_Comm child) {
  if (host.has_sessions && child != host.null_comm && descends_from_world(parent)) add_attribute(child);
}

Communicator* Communicators::admit(MPI_Comm handle) {
  Communicator communicator;
  const int code = host.Comm_size(handle, &communicator.size);
  if (code_by_result(code, communicator.size > 0) != MPI_SUCCESS) return nullptr;
  if (name_of(handle).ends_with(freed_mark)) return &being_freed_;
  if (!descends_from_world(handle)) return &of_session_;
  host.Comm_rank(handle, &communicator.rank);
  communicator.refusal = refusal_for(handle, communicator.size);
  return enter(handle, std::move(communicator));
}

Communicator* Communicators::enter(MPI_Comm handle, Communicator communicator) {
  communicator.serial = ++last_serial_;
  const auto [admitted, is_new] = registry_.insert(handle, std::move(communicator));
  // The world is never freed, and an attribute on it would slow down every dup.
  if (is_new && handle != world_) add_attribute(handle);
  return admitted;
}

const Addresses& Communicators::find_addresses(Communicator& communicator, MPI_Comm handle) {
  auto& passing = per_thread<std::optional<Addresses>>();
  return (&communicator == &being_freed_ ? passing : communicator.addresses)
      .emplace(handle, node_group_, engine_.node_map().rank(), wants_far_ranks);
}

void Communicators::form_team(Communicator& communicator, MPI_Comm handle) {
  HostBootstrap members(handle);
  communicator.team = Team::form(engine_.get(), members);
  if (!communicator.team) communicator.refusal = Refusal::no_segment;
}

void Communicators::divide(MPI_Comm parent_handle, int colour, MPI_Comm child) {
  Communicator* parent = find(parent_handle);
  if (parent == nullptr || parent->refusal != Refusal::none || parent->size == 1) return;
  // A single child is not worth a team for its parent.
  if (!std::exchange(parent->has_children, true) && !parent->team) return;
  if (!parent->team) form_team(*parent, parent_handle);
  if (!parent->team) return;

  Team::Part part{.colour = colour};
  if (child != host.null_comm) {
    host.Comm_rank(child, &part.rank);
    host.Comm_size(child, &part.size);
  }
  if (std::unique_ptr<Team> team = parent->team->divide(part)) {
    enter(child, {.rank = part.rank, .size = part.size, .team = std::move(team)});
  }
}

Communicators::Freeing::Freeing(Communicators& all, MPI_Comm handle)
    : all_(all), handle_(handle), name_(name_of(handle)) {
  host.Comm_set_name(handle, name_.substr(0, MPI_MAX_OBJECT_NAME - 1 - freed_mark.size()).append(freed_mark).c_str());
  if (Communicator* known = all.registry_.find(handle)) earlier_ = std::exchange(known->refusal, Refusal::being_freed);
}

void Communicators::Freeing::failed() {
  host.Comm_set_name(handle_, name_.c_str());
  if (Communicator* known = all_.registry_.find(handle_)) known->refusal = earlier_;
}

}  // namespace tutti::mpi
