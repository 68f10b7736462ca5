#include "controller/state_metrics.h"

#include <prometheus/collectable.h>
#include <prometheus/metric_family.h>

#include <algorithm>

#include "common/process_metrics.h"
#include "common/version.h"

namespace knacos::controller {
namespace {

class StateCollector final : public prometheus::Collectable {
 public:
  explicit StateCollector(const Caches& caches) : caches_(caches) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    Metrics page;
    const auto gauge = [&page](const char* name, const char* help, const Metrics::Labels& labels, auto value) {
      page.Gauge(name, help, labels).Set(static_cast<double>(value));
    };
    AddProcessSeries(page);
    gauge("knacos_controller_build_info", "Always 1; the label has the release.", {{"version", std::string(Version())}},
          1);

    // Half-filled caches would show clusters with no members.
    const auto clusters = caches_.synced() ? caches_.Clusters() : std::vector<std::shared_ptr<const Json>>();
    gauge("knacos_controller_clusters", "NacosClusters.", {}, clusters.size());
    for (const char* type : {"Ready", "Progressing", "Degraded"}) {
      const auto holds = [type](const auto& cluster) { return kube::HasCondition(*cluster, type); };
      gauge("knacos_controller_cluster_conditions", "NacosClusters for which a condition is true.",
            {{"condition", type}}, std::ranges::count_if(clusters, holds));
    }
    for (const std::shared_ptr<const Json>& cluster : clusters) {
      const ObjectKey key = kube::KeyOf(*cluster);
      const Metrics::Labels labels = {{"knacos_cluster", key.ToString()}};
      gauge("knacos_controller_members_desired", "Members that a NacosCluster asks for.", labels,
            IntField(*cluster, {"spec", "replicas"}));
      gauge("knacos_controller_members_ready", "Its member pods that are Ready.", labels,
            std::ranges::count_if(caches_.MembersOf(key), &Member::ready));
    }
    return page.collectable()->Collect();
  }

 private:
  const Caches& caches_;
};

}  // namespace

std::shared_ptr<prometheus::Collectable> StateMetrics(const Caches& caches) {
  return std::make_shared<StateCollector>(caches);
}

}  // namespace knacos::controller
