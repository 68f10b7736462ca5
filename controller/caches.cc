#include "controller/caches.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "controller/children.h"
#include "controller/drift.h"
#include "controller/observation.h"
#include "kube/informer.h"

namespace knacos::controller {
namespace {

using kube::Informer;
using ObjectInformer = Informer<Json>;

// Enough of a NacosConfig to tell when it needs another look. Its status is left out, so writing that is no cause.
struct ConfigSummary {
  std::string uid;
  int64_t generation = 0;
  bool deleting = false;
  bool has_finalizers = false;
  std::string cluster;
  std::string data_id;
  std::string config_map;

  bool operator==(const ConfigSummary&) const = default;
};

std::optional<ConfigSummary> Summarise(const Json& config) {
  return ConfigSummary{.uid = TextField(config, {"metadata", "uid"}),
                       .generation = IntField(config, {"metadata", "generation"}),
                       .deleting = !TextField(config, {"metadata", "deletionTimestamp"}).empty(),
                       .has_finalizers = !Field(config, {"metadata", "finalizers"}).empty(),
                       .cluster = TextField(config, {"spec", "cluster"}),
                       .data_id = TextField(config, {"spec", "dataId"}),
                       .config_map = TextField(config, {"spec", "contentFrom", "configMapKeyRef", "name"})};
}

std::optional<Json> Whole(const Json& object) { return std::make_optional<Json>(object); }

bool Serves(const ObjectInformer::Item& cluster) {
  return cluster && IntField(*cluster, {"status", "readyReplicas"}) > 0 &&
         TextField(*cluster, {"metadata", "deletionTimestamp"}).empty();
}

}  // namespace

// The watches of one namespace, or of all.
class Caches::Scope {
 public:
  Scope(kube::Client& client, const Clock& clock, const std::string& ns, bool bindings, const Listeners& listeners)
      : ns_(ns),
        listeners_(listeners),
        configs_(client, clock, {.resource = kNacosConfigs, .ns = ns, .page_size = 50},
                 {.project = Summarise, .on_change = std::bind_front(&Scope::ConfigChanged, this)}),
        config_maps_(client, clock, {.resource = kConfigMaps, .ns = ns, .metadata_only = true},
                     {.project = [](const Json& map) { return TextField(map, {"metadata", "resourceVersion"}); },
                      .on_change =
                          [this](const ObjectKey& key, const auto&, const auto&) {
                            NotifyConfigs(key.ns, [&](const ConfigSummary& c) { return c.config_map == key.name; });
                          }}),
        pods_(client, clock,
              {.resource = kube::kPods, .ns = ns, .labels = fmt::format("{}=knacos,{}", kNameLabel, kClusterLabel)},
              {.project = ReadMember, .on_change = [this](const ObjectKey& key, const auto& before, const auto& after) {
                 listeners_.cluster({key.ns, (after ? after : before)->cluster});
               }}) {
    const auto watch = [&](const Resource& resource, std::string labels, const auto handler) {
      objects_[resource.kind] = std::make_unique<ObjectInformer>(
          client, clock, kube::Selection{.resource = resource, .ns = ns, .labels = std::move(labels)},
          ObjectInformer::Handlers{.project = Whole, .on_change = std::bind_front(handler, this)});
    };
    const std::string ours = fmt::format("{}={}", kManagedByLabel, kProgram);
    watch(kNacosClusters, "", &Scope::ClusterChanged);
    for (const Resource& resource :
         {kStatefulSets, kServices, kServiceAccounts, kRoles, kRoleBindings, kDisruptionBudgets, kNetworkPolicies}) {
      watch(resource, ours, &Scope::ChildChanged);
    }
    if (bindings) watch(kClusterRoleBindings, ours, &Scope::ChildChanged);
  }

  bool Covers(const std::string& ns) const { return ns_.empty() || ns_ == ns; }

  bool synced() const {
    return configs_.synced() && config_maps_.synced() && pods_.synced() &&
           std::ranges::all_of(objects_, [](const auto& entry) { return entry.second->synced(); });
  }

  const Informer<Member>& pods() const { return pods_; }

  // Null if the kind is not watched.
  const ObjectInformer* objects(const Resource& resource) const {
    const auto found = objects_.find(resource.kind);
    return found == objects_.end() ? nullptr : found->second.get();
  }

 private:
  void NotifyConfigs(const std::string& ns, const std::function<bool(const ConfigSummary&)>& affected) const {
    for (const auto& [key, config] : configs_.Items(ns)) {
      if (affected(*config)) listeners_.config(key);
    }
  }

  void ConfigChanged(const ObjectKey& key, const Informer<ConfigSummary>::Item& before,
                     const Informer<ConfigSummary>::Item& after) const {
    if (after) {
      listeners_.config(key);
      return;
    }
    // Another NacosConfig may have been waiting for this one's key.
    NotifyConfigs(key.ns, [&](const ConfigSummary& other) {
      return other.cluster == before->cluster && other.data_id == before->data_id;
    });
  }

  void ClusterChanged(const ObjectKey& key, const ObjectInformer::Item& before,
                      const ObjectInformer::Item& after) const {
    listeners_.cluster(key);
    if (before && after && Serves(before) == Serves(after)) return;
    NotifyConfigs(key.ns, [&key](const ConfigSummary& config) { return config.cluster == key.name; });
    if (Serves(after)) listeners_.cluster_began_serving(key);
  }

  void ChildChanged(const ObjectKey& /*key*/, const ObjectInformer::Item& before,
                    const ObjectInformer::Item& after) const {
    for (const ObjectInformer::Item& child : {before, after}) {
      if (child) listeners_.cluster(LabelledCluster(*child));
    }
  }

  const std::string ns_;
  const Listeners& listeners_;
  Informer<ConfigSummary> configs_;  // First, because the handlers of the others read it.
  Informer<std::string> config_maps_;
  Informer<Member> pods_;
  std::map<std::string_view, std::unique_ptr<ObjectInformer>> objects_;  // By kind.
};

Caches::Caches(kube::Client& client, const Clock& clock, const Settings& settings, Listeners listeners)
    : listeners_(std::move(listeners)) {
  std::set<std::string> namespaces(settings.watch_namespaces.begin(), settings.watch_namespaces.end());
  if (namespaces.empty()) namespaces.emplace();
  for (const std::string& ns : namespaces) {
    scopes_.push_back(std::make_unique<Scope>(client, clock, ns, !settings.node_reader_role.empty(), listeners_));
  }
}

Caches::~Caches() = default;

bool Caches::synced() const {
  return std::ranges::all_of(scopes_, [](const auto& scope) { return scope->synced(); });
}

std::shared_ptr<const Json> Caches::Find(const Resource& resource, const ObjectKey& key) const {
  for (const auto& scope : scopes_) {
    if (scope->Covers(key.ns) && scope->objects(resource) != nullptr) return scope->objects(resource)->Find(key);
  }
  return nullptr;
}

std::vector<std::shared_ptr<const Json>> Caches::Clusters() const {
  std::vector<std::shared_ptr<const Json>> clusters;
  for (const auto& scope : scopes_) {
    for (const auto& [key, cluster] : scope->objects(kNacosClusters)->Items()) clusters.push_back(cluster);
  }
  return clusters;
}

std::vector<Member> Caches::MembersOf(const ObjectKey& cluster) const {
  std::vector<Member> members;
  for (const auto& scope : scopes_) {
    for (const auto& [key, member] : scope->pods().Items(cluster.ns)) {
      if (member->cluster == cluster.name) members.push_back(*member);
    }
  }
  std::ranges::sort(members, {}, &Member::ordinal);
  return members;
}

std::vector<Caches::Child> Caches::GrantsOf(const ObjectKey& cluster) const {
  const std::string name = GrantName(cluster);
  std::vector<Child> grants;
  for (const auto& scope : scopes_) {
    for (const Resource& resource : {kRoleBindings, kRoles, kClusterRoleBindings}) {
      if (scope->objects(resource) == nullptr) continue;
      for (const auto& [key, object] : scope->objects(resource)->Items()) {
        if (key.name == name && LabelledCluster(*object) == cluster) grants.push_back({resource, object});
      }
    }
  }
  return grants;
}

}  // namespace knacos::controller
