#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "registry/api/http_router.h"
#include "registry/api/rpc_router.h"

// The series that dashboards and alerts made for Nacos read. Each restates some of our own, at the time of a scrape,
// so nothing is counted twice while requests are served.
namespace knacos::server {

using MetricFamilies = std::vector<prometheus::MetricFamily>;

// nacos_monitor and the other nacos_* series.
MetricFamilies NacosSeries(const MetricFamilies& ours);

// The request timers of Spring and of Nacos's gRPC server. Their labels break Prometheus's naming rules. We count by
// operation, so an operation's requests all stand under its oldest route or its first message.
MetricFamilies SpringRequestSeries(const MetricFamilies& ours, const std::vector<api::Route>& routes,
                                   const std::vector<api::RpcMethod>& methods);

}  // namespace knacos::server
