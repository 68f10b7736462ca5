#include "registry/directory/durable_naming.h"

#include <fmt/core.h>

#include "common/log.h"
#include "common/worker_pool.h"
#include "registry/directory/stored_naming.h"
#include "registry/transport/gather.h"

namespace knacos::directory {
namespace {

using cluster::Node;
using cluster::Providers;
using naming::InstanceKey;
using naming::ServiceKey;
using Value = Records::Value;

constexpr int kServiceExistsCode = 21007;
constexpr int kNoSuchServiceCode = 21008;
constexpr int kServiceNotEmptyCode = 21009;

constexpr std::string_view kEphemeralMarker = "ephemeral-instances";
constexpr std::string_view kForgetMethod = "naming.forget";
constexpr Duration kMarkerReviewPeriod = 5s;
constexpr int kEmptyReviewsToUnmark = 12;

Result<Value> Delete(const Value& /*current*/) { return std::nullopt; }

// One that cannot be read still shows that there were providers.
Providers ProvidersIn(const Value& marker) {
  Providers providers = Providers::kNone;
  return !marker || DecodeRecord(*marker, providers).ok() ? providers : Providers::kPrompt;
}

// A persistent client has one instance in a service, whatever its cluster.
std::string PersistentName(const ServiceKey& key, const InstanceKey& instance) {
  return RecordName{key, InstanceKey{instance.ip, instance.port, ""}}.ToString();
}

// Hands each record of a kind to `apply`, decoded.
template <typename T, typename Apply>
void Mirror(Records& records, RecordKind kind, Directory& directory, Apply apply) {
  records.Observe(kind, [kind, &directory, apply](std::string_view text, const Value& value) {
    const Result<RecordName> name = RecordName::Parse(text);
    std::optional<T> decoded;
    Status status = name.status();
    if (status.ok() && name->instance.has_value() == (kind == RecordKind::kService))
      status = Status::Internal("wrong kind of name");
    if (status.ok() && value) status = DecodeRecord(*value, decoded.emplace());
    if (!status.ok()) return log::Error("ignoring the naming record {}: {}", text, status.message());
    directory.Write([&](Node& node) { apply(node, *name, std::move(decoded)); });
  });
}

}  // namespace

DurableNaming::DurableNaming(Directory& directory, Records& records, WorkerPool& workers, Executor& timers)
    : directory_(directory), records_(records), workers_(workers) {
  Mirror<naming::ServiceSettings>(records, RecordKind::kService, directory,
                                  [](Node& node, const RecordName& name, auto value) {
                                    node.catalog().SetSettings(name.service, std::move(value));
                                  });
  Mirror<naming::Override>(records, RecordKind::kOverride, directory,
                           [](Node& node, const RecordName& name, auto value) {
                             node.catalog().SetOverride(name.service, *name.instance, std::move(value));
                           });
  Mirror<naming::Instance>(records, RecordKind::kInstance, directory,
                           [](Node& node, const RecordName& name, auto value) {
                             const std::string client_id =
                                 naming::AddressClientId(name.instance->ip, name.instance->port, /*ephemeral=*/false);
                             node.clients().persistent.Set(name.service, client_id, std::move(value));
                           });
  records.Observe(RecordKind::kMarker, [this](std::string_view name, const Value& value) {
    if (name == kEphemeralMarker) marked_ = ProvidersIn(value);
  });

  directory.Handle(std::string(kForgetMethod), [&directory](std::string_view request, const Peers::Reply& reply) {
    const Result<RecordName> name = RecordName::Parse(request);
    if (name.ok()) directory.Write([&name](Node& node) { node.catalog().ForgetIfEmpty(name->service); });
    reply(std::string());
  });
  directory.hooks().on_orphan = [this](naming::Catalog::Orphan orphan) {
    // If this is dropped or fails, the next sweep finds the orphan again.
    std::ignore = workers_.TryPost([this, name = RecordName{std::move(orphan.service), orphan.instance}.ToString()] {
      if (records_.Update(RecordKind::kOverride, name, Delete).ok()) log::Info("deleted the unused override {}", name);
    });
  };
  timers.Every(kMarkerReviewPeriod, [this] { ReviewMarker(); });
}

void DurableNaming::Mark(Providers providers) {
  if (marking_.exchange(true)) return;
  // After a failure `marking_` stays set until the next review, so that an outage costs one attempt a period.
  std::ignore = workers_.TryPost([this, providers] {
    const auto edit = [providers](const Value& current) -> Value {
      if (providers == Providers::kNone) return std::nullopt;
      return EncodeRecord(std::max(providers, ProvidersIn(current)));
    };
    if (records_.Update(RecordKind::kMarker, kEphemeralMarker, edit).ok()) marking_ = false;
  });
}

void DurableNaming::ReviewMarker() {
  marking_ = false;
  const auto [count, decides] = directory_.Read([](const Node& node) {
    return std::pair(node.catalog().ephemeral_count(), node.joining().done() && node.membership().AccountsForAll());
  });
  empty_reviews_ = count == 0 && decides ? empty_reviews_ + 1 : 0;
  if (count > 0) NoteEphemeral();
  if (marked_ != Providers::kNone && empty_reviews_ >= kEmptyReviewsToUnmark) Mark(Providers::kNone);
}

Result<naming::ViewPtr> DurableNaming::Existing(const ServiceKey& key) const {
  naming::ViewPtr view = directory_.List(key).view;
  if (view->exists) return view;
  KNACOS_RETURN_IF_ERROR(Loaded());
  return Status::Invalid(fmt::format("service {} not found in the namespace {}", key.Grouped(), key.namespace_id))
      .WithNacosCode(kNoSuchServiceCode);
}

Status DurableNaming::CreateService(const ServiceKey& key, const naming::ServiceSettings& settings) {
  KNACOS_RETURN_IF_ERROR(Loaded());
  const bool exists = directory_.List(key).view->exists;
  return records_.Update(RecordKind::kService, RecordName{key}.ToString(), [&](const Value& current) -> Result<Value> {
    if (!exists && !current) return EncodeRecord(settings);
    return Status::AlreadyExists(fmt::format("specified service {} already exists!", key.Grouped()))
        .WithNacosCode(kServiceExistsCode);
  });
}

Status DurableNaming::EditService(const ServiceKey& key, const std::function<void(naming::ServiceSettings&)>& edit) {
  KNACOS_ASSIGN_OR_RETURN(const naming::ViewPtr view, Existing(key));
  return records_.Update(RecordKind::kService, RecordName{key}.ToString(), [&](const Value& current) -> Result<Value> {
    naming::ServiceSettings settings{.ephemeral = view->ephemeral};
    if (current) KNACOS_RETURN_IF_ERROR(DecodeRecord(*current, settings));
    edit(settings);
    return EncodeRecord(settings);
  });
}

Status DurableNaming::DeleteService(const ServiceKey& key) {
  KNACOS_ASSIGN_OR_RETURN(const naming::ViewPtr view, Existing(key));
  if (!view->instances.empty()) {
    return Status::Invalid(fmt::format("Service {} is not empty: deregister its instances first.", key.Grouped()))
        .WithNacosCode(kServiceNotEmptyCode);
  }
  const std::string name = RecordName{key}.ToString();
  KNACOS_RETURN_IF_ERROR(records_.Update(RecordKind::kService, name, Delete));
  // A service that only ever had instances has no record, so the members have to be told.
  directory_.Write([&key](Node& node) { node.catalog().ForgetIfEmpty(key); });
  Gather(directory_, kForgetMethod, name, [](const auto& /*answers*/) {});
  return {};
}

Status DurableNaming::Register(const ServiceKey& key, const naming::Instance& instance) {
  if (directory_.Read([&key](const Node& node) { return node.catalog().IsEphemeral(key); }) == true) {
    return Status::Invalid(
        fmt::format("Current service {} is ephemeral service, can't register persistent instance.", key.Grouped()));
  }
  return records_.Update(RecordKind::kInstance, PersistentName(key, InstanceKey::Of(instance)),
                         [&instance](const Value&) { return EncodeRecord(instance); });
}

Status DurableNaming::Deregister(const ServiceKey& key, const InstanceKey& instance) {
  return records_.Update(RecordKind::kInstance, PersistentName(key, instance), Delete);
}

Status DurableNaming::SetHealth(const ServiceKey& key, const InstanceKey& instance, bool healthy) {
  KNACOS_ASSIGN_OR_RETURN(const naming::ViewPtr view, Existing(key));
  if (naming::SettingsOfCluster(view->settings.get(), instance.cluster).checker.type !=
      naming::HealthChecker::Type::kNone) {
    return Status::Invalid(
        fmt::format("Health can be set by hand only if the cluster {} has the checker NONE.", instance.cluster));
  }
  return records_.Update(RecordKind::kInstance, PersistentName(key, instance),
                         [&](const Value& current) -> Result<Value> {
                           naming::Instance stored;
                           if (current) KNACOS_RETURN_IF_ERROR(DecodeRecord(*current, stored));
                           if (!current || stored.cluster != instance.cluster)
                             return Status::NotFound("There is no such persistent instance.");
                           stored.healthy = healthy;
                           return EncodeRecord(stored);
                         });
}

Status DurableNaming::EditOverride(const ServiceKey& key, const InstanceKey& instance,
                                   const std::function<void(naming::Override&)>& edit) {
  const auto pod_uid =
      directory_.Read([&](const Node& node) { return std::string(node.catalog().PodAt(instance.ip)); });
  const std::string name = RecordName{key, instance}.ToString();
  return records_.Update(RecordKind::kOverride, name, [&](const Value& current) -> Result<Value> {
    naming::Override value;
    if (current) KNACOS_RETURN_IF_ERROR(DecodeRecord(*current, value));
    if (!value.pod_uid.empty() && value.pod_uid != pod_uid) value = {};
    value.pod_uid = pod_uid;
    edit(value);
    KNACOS_RETURN_IF_ERROR(naming::Validate(value.metadata));
    if (!value.weight && !value.enabled && value.metadata.empty()) return std::nullopt;
    return EncodeRecord(value);
  });
}

}  // namespace knacos::directory
