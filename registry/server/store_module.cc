#include "registry/server/store_module.h"

#include "registry/store/sqlite/sqlite_store.h"

namespace knacos::server {

void StoreSettings::Declare(Flags& flags) {
  flags.Section("Store");
  flags.Add("store", type, "Where configs and other durable data are kept", {"sqlite", "kubernetes", "mysql"});
  flags.AddBytes("max-config-size", sqlite_config_bytes, "The largest content of a config in the SQLite store");
  kubernetes.Declare(flags);
}

Result<std::unique_ptr<Store>> StoreSettings::Open(const Site& site, const Clock& clock, Metrics& metrics) const {
  if (type == "sqlite") {
    return store::OpenSqliteStore({site.data_dir, static_cast<size_t>(sqlite_config_bytes), sqlite_create}, clock);
  }
  if (type == "kubernetes") {
    return OpenKubernetesStore(kubernetes, {site.cluster, site.pod_namespace, site.kubeconfig}, clock, metrics);
  }
  return Status::Unsupported("--store " + type + " is not supported by this release: use sqlite or kubernetes");
}

}  // namespace knacos::server
