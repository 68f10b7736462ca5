#include "registry/api/config/config_api.h"

#include <functional>
#include <string>

#include "common/metrics.h"
#include "registry/api/config/fuzzy_watch.h"
#include "registry/api/config/long_polls.h"
#include "registry/api/config/routes.h"
#include "registry/api/config/rpc_listeners.h"

namespace knacos::api::cs {

struct ConfigApi::Parts {
  Traffic traffic;
  LongPolls long_polls;
  RpcListeners rpc_listeners;
  FuzzyWatches fuzzy_watches;
};

ConfigApi::ConfigApi(const Core& core, size_t max_long_polls, HttpRouter& http, RpcRouter& rpc)
    : parts_(new Parts{.long_polls{core.centre, max_long_polls, http},
                       .rpc_listeners{core.centre, rpc},
                       .fuzzy_watches{core.centre, rpc}}) {
  config::Centre& centre = core.centre;
  Parts& parts = *parts_;
  AddContentRoutes(centre, parts.traffic, http);
  AddCatalogueRoutes(centre, http);
  AddHistoryRoutes(centre, http);
  AddTransferRoutes(centre, core.namespaces, http);
  AddListenerRoutes(centre, core.peers, http);
  AddDeclarationRoutes(centre, http);
  AddNamespaceRoutes(core.namespaces, centre.cache(), http);
  AddConfigMethods(centre, parts.traffic, rpc);
  AddLockMethod(core.locks, rpc);

  Metrics& metrics = http.context().metrics;
  const auto configs = [&centre] { return centre.cache().count(); };
  const auto long_polls = [&parts] { return parts.long_polls.count(); };
  metrics.Sample("knacos_configs", "Configs, not counting their gray versions.", {}, configs);
  metrics.Sample("knacos_config_long_polls", "Long polls that this member is holding.", {}, long_polls);
  metrics.Sample("knacos_config_listeners", "Pairs of a client of this member and a config that it listens to.", {},
                 [&centre] { return centre.listeners().count(); });
  const auto monitor = [&metrics](const std::string& name, std::function<double()> read) {
    metrics.Sample("nacos_monitor", "The gauges that Nacos's dashboards read.", {{"module", "config"}, {"name", name}},
                   std::move(read));
  };
  monitor("configCount", configs);
  monitor("longPolling", long_polls);
  monitor("longConnection", [&parts] { return parts.rpc_listeners.count(); });
  monitor("getConfig", [&parts] { return parts.traffic.reads.load(); });
  monitor("publish", [&parts] { return parts.traffic.publishes.load(); });
}

ConfigApi::~ConfigApi() = default;

void ConfigApi::Drain() { parts_->long_polls.Drain(); }

}  // namespace knacos::api::cs
