#pragma once

#include "controller/context.h"
#include "controller/member_client.h"
#include "controller/names.h"

namespace knacos::controller {

// Publishes NacosConfigs. The members record which resource declares a key and refuse every other writer, so nothing
// can drift and nothing needs polling. Calls for different keys may overlap.
class ConfigReconciler {
 public:
  explicit ConfigReconciler(const Context& context) : context_(context), members_(context) {}

  Requeue Reconcile(const ObjectKey& key);

  // Makes writable again, with their content kept, the cluster's keys whose NacosConfig went while it was away.
  Requeue ReleaseOrphans(const ObjectKey& cluster_key);

 private:
  // Nullopt if there is no such cluster, or it is being deleted.
  std::optional<Cluster> FindCluster(const ObjectKey& key) const;
  Result<std::string> Content(const Json& config) const;
  Result<std::string> Publish(const Json& config);
  Status Withdraw(const Json& config);
  Requeue Retry(const Json& config, const Status& failure) const;
  Status SetFinalizer(const Json& config, bool wanted) const;
  Status Report(const Json& config, const Result<std::string>& md5) const;

  const Context& context_;
  MemberClient members_;
};

}  // namespace knacos::controller
