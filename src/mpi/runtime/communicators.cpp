#include "mpi/runtime/communicators.hpp"

#include "base/per_thread.hpp"
#include "native/bootstrap.hpp"

namespace tutti::mpi {
namespace {

constexpr std::string_view freed_mark = " (freed)";
constinit thread_local CommHandle latest_forgotten;

std::string name_of(CommHandle handle) {
  char name[most_text_bytes] = {};
  int length = 0;
  native.Comm_get_name(handle, name, &length);
  return name;
}

}  // namespace

Communicator::Sizes::Sizes(CommHandle comm) {
  int is_inter = 0;
  native.Comm_rank(comm, &rank);
  native.Comm_size(comm, &size);
  native.Comm_test_inter(comm, &is_inter);
  if (is_inter != 0) native.Comm_remote_size(comm, &remote_size);
}

std::vector<int> ranks_in(GroupHandle group, CommHandle handle) {
  GroupHandle members{};
  require(native.Comm_group(handle, &members), "MPI_Comm_group");
  std::vector<int> translated = translate(members, group);
  native.Group_free(&members);
  return translated;
}

bool is_within(CommHandle handle, int size, GroupHandle group) {
  int group_size = 0;
  native.Group_size(group, &group_size);
  return size <= group_size && std::ranges::count(ranks_in(group, handle), abi.undefined) == 0;
}

Communicators::Communicators(LazyEngine& engine, const Settings& settings)
    : engine_(engine), node_group_{.job_ranks = engine.node_map().job_ranks()}, settings_(settings) {
  const std::vector<int>& ranks = node_group_.job_ranks;
  GroupHandle world{};
  require(native.Comm_group(world_, &world), "MPI_Comm_group");
  require(native.Group_incl(world, narrow<int>(ranks.size()), ranks.data(), &node_group_.handle), "MPI_Group_incl");
  native.Group_free(&world);
  // The MPI calls this before it can give the handle to another communicator, whichever binding freed it.
  const auto forget = [](Word word, int, void*, void* self) {
    const auto handle = handle_in<CommHandle>(word);
    auto& all = *static_cast<Communicators*>(self);
    if (all.before_forgetting) all.before_forgetting(handle);
    all.registry_.erase(latest_forgotten = handle);
    return success;
  };
  require(native.Comm_create_keyval(copy_attribute, forget, &keyval_, this), "MPI_Comm_create_keyval");
  if (!native.has_sessions) return;
  add_attribute(world_);
  add_attribute(abi.comm_self);
}

void Communicators::close() {
  registry_.clear();
  native.Group_free(&node_group_.handle);
}

bool Communicators::has_attribute(CommHandle handle) const {
  void* value = nullptr;
  int is_set = 0;
  native.Comm_get_attr(handle, keyval_, static_cast<void*>(&value), &is_set);
  return is_set != 0;
}

void Communicators::add_attribute(CommHandle handle) {
  if (!has_attribute(handle)) require(native.Comm_set_attr(handle, keyval_, nullptr), "MPI_Comm_set_attr");
}

bool Communicators::descends_from_world(CommHandle handle) const {
  return !native.has_sessions || has_attribute(handle);
}

void Communicators::note_child(CommHandle parent, CommHandle child) {
  if (native.has_sessions && child != abi.null_comm && descends_from_world(parent)) add_attribute(child);
}

Communicator* Communicators::admit(CommHandle handle) {
  if (handle == abi.null_comm || handle == CommHandle()) return &null_;
  int size = 0;
  const int code = native.Comm_size(handle, &size);
  if (code_by_result(code, size > 0) != success) return nullptr;
  if (Freeing::has_begun(handle)) return &being_freed_;

  const Communicator::Sizes sizes(handle);
  if (!descends_from_world(handle)) return sizes.remote_size != 0 ? &between_groups_ : &of_session_;
  const Refusal refusal = sizes.remote_size != 0                        ? Refusal::intercommunicator
                          : is_within(handle, size, node_group_.handle) ? Refusal::none
                                                                        : Refusal::beyond_node;
  return enter(handle, {.sizes = sizes, .refusal = refusal});
}

Communicator* Communicators::enter(CommHandle handle, Communicator communicator) {
  communicator.serial = ++last_serial_;
  const auto [admitted, is_new] = registry_.insert(handle, std::move(communicator));
  // The world is never freed, and an attribute on it would slow down every dup.
  if (is_new && handle != world_) add_attribute(handle);
  return admitted;
}

const Addresses& Communicators::find_addresses(Communicator& communicator, CommHandle handle) {
  auto& passing = per_thread<std::optional<Addresses>>();
  return (&communicator == &being_freed_ ? passing : communicator.addresses).emplace(handle, node_group_);
}

void Communicators::give_team(Communicator& communicator, std::unique_ptr<Team> team) const {
  communicator.starts_on_mpi = settings_.gpus.is_mpi_aware && team && team->is_wide();
  if (settings_.race && team && !team->is_alone())
    communicator.races = std::make_unique<MpiRaces>(false, communicator.starts_on_mpi);
  communicator.team = std::move(team);
}

void Communicators::form_team(Communicator& communicator, CommHandle handle) {
  const auto setting_up = communicator.set_up();
  NativeBootstrap members(handle);
  give_team(communicator, Team::form(engine_.get(), members));
  if (!communicator.team) communicator.refusal = Refusal::no_segment;
}

void Communicators::form_team_early(CommHandle handle) {
  Communicator* communicator = find(handle);
  if (communicator == nullptr || communicator->refusal != Refusal::none || communicator->team ||
      communicator->sizes.size == 1)
    return;
  const auto setting_up = communicator->set_up();
  NativeBootstrap members(handle);
  give_team(*communicator, Team::form(engine_.get(), members, SegmentPool::Need::spare));
}

void Communicators::divide(CommHandle parent_handle, int colour, CommHandle child) {
  Communicator* parent = find(parent_handle);
  if (parent == nullptr || parent->refusal != Refusal::none || parent->sizes.size == 1) return;
  if (!parent->team) form_team(*parent, parent_handle);
  if (!parent->team) return;

  const Communicator::Sizes sizes = child != abi.null_comm ? Communicator::Sizes(child) : Communicator::Sizes();
  if (std::unique_ptr<Team> team = parent->team->divide({colour, sizes.rank, sizes.size}))
    give_team(*enter(child, {.sizes = sizes}), std::move(team));
}

Communicators::Freeing::Freeing(Communicators& all, CommHandle handle, bool watches_callbacks)
    : all_(all), handle_(handle), watches_callbacks_(watches_callbacks && !abi.is_open_mpi), name_(name_of(handle)) {
  latest_forgotten = {};
  if (watches_callbacks_) all.add_attribute(handle);
  native.Comm_set_name(handle, name_.substr(0, most_text_bytes - 1 - freed_mark.size()).append(freed_mark).c_str());
  if (Communicator* known = all.registry_.find(handle)) earlier_ = std::exchange(known->refusal, Refusal::being_freed);
}

bool Communicators::Freeing::is_deferred() const { return watches_callbacks_ && latest_forgotten != handle_; }

bool Communicators::Freeing::has_begun(CommHandle handle) { return name_of(handle).ends_with(freed_mark); }

void Communicators::Freeing::failed() {
  native.Comm_set_name(handle_, name_.c_str());
  if (Communicator* known = all_.registry_.find(handle_)) known->refusal = earlier_;
}

}  // namespace tutti::mpi
