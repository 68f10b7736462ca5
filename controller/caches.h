#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/clock.h"
#include "controller/names.h"
#include "controller/rollout.h"
#include "controller/settings.h"
#include "kube/client.h"

namespace knacos::controller {

// What the operator watches: its own kinds, the children and pods that carry its labels, and the names of ConfigMaps.
// Never Secrets. Thread-safe. It lags the API server, our own writes included.
class Caches {
 public:
  // Told what needs another look, from the watches' threads.
  struct Listeners {
    std::function<void(const ObjectKey&)> cluster;
    std::function<void(const ObjectKey&)> config;
    std::function<void(const ObjectKey&)> cluster_began_serving;
  };

  struct Child {
    Resource resource;
    std::shared_ptr<const Json> object;
  };

  // `client` and `clock` must outlive this.
  Caches(kube::Client& client, const Clock& clock, const Settings& settings, Listeners listeners);
  ~Caches();

  bool synced() const;

  // A NacosCluster or a child. Null if there is none, or if that kind is not watched there.
  std::shared_ptr<const Json> Find(const Resource& resource, const ObjectKey& key) const;

  std::vector<std::shared_ptr<const Json>> Clusters() const;

  // In order of ordinal.
  std::vector<Member> MembersOf(const ObjectKey& cluster) const;

  // The cluster's children outside its namespace, which Kubernetes does not collect for us.
  std::vector<Child> GrantsOf(const ObjectKey& cluster) const;

 private:
  class Scope;

  const Listeners listeners_;
  std::vector<std::unique_ptr<Scope>> scopes_;
};

}  // namespace knacos::controller
