#include "registry/server/nacos_series.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>

namespace knacos::server {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricFamily;
using prometheus::MetricType;
using SeriesLabels = std::vector<ClientMetric::Label>;

// A family of ours, or those of its series that have these labels.
struct SeriesSelector {
  std::string_view family;
  SeriesLabels labels;
};

// One of Nacos's series, and what it is the sum of.
struct Restatement {
  SeriesLabels labels;
  SeriesSelector source;
};

MetricFamily Restate(const MetricFamilies& ours, MetricFamily family, const std::vector<Restatement>& restatements) {
  for (const auto& [labels, source] : restatements) {
    ClientMetric& sum = family.metric.emplace_back();
    sum.label = labels;
    const auto found = std::ranges::find(ours, source.family, &MetricFamily::name);
    if (found == ours.end()) continue;
    for (const ClientMetric& series : found->metric) {
      const auto is_on_series = [&series](const auto& label) { return std::ranges::count(series.label, label) > 0; };
      if (!std::ranges::all_of(source.labels, is_on_series)) continue;
      // Only the fields of a family's own type are set, or written out.
      sum.gauge.value += series.gauge.value + series.counter.value;
      sum.counter.value += series.counter.value;
      sum.summary.sample_count += series.histogram.sample_count;
      sum.summary.sample_sum += series.histogram.sample_sum;
    }
  }
  return family;
}

SeriesLabels InModule(const char* module, const char* name) { return {{"module", module}, {"name", name}}; }

SeriesSelector RequestTimes(const std::string& protocol, const std::string& operation) {
  return {"knacos_request_duration_seconds", {{"protocol", protocol}, {"operation", operation}}};
}

}  // namespace

MetricFamilies NacosSeries(const MetricFamilies& ours) {
  static const std::vector<Restatement> kMonitor = {
      {InModule("core", "longConnection"), {"knacos_sdk_connections"}},
      {InModule("config", "longConnection"), {"knacos_sdk_connections", {{"module", "config"}}}},
      {InModule("config", "configCount"), {"knacos_configs"}},
      {InModule("config", "longPolling"), {"knacos_config_long_polls"}},
      {InModule("config", "getConfig"), {"knacos_requests_total", {{"operation", "config_read"}}}},
      {InModule("config", "publish"), {"knacos_requests_total", {{"operation", "config_publish"}}}},
      {InModule("config", "notifyTask"), {"knacos_fanout_backlog"}},
      {InModule("config", "notifyClientTask"), {"knacos_pushes_pending", {{"module", "config"}}}},
      {InModule("config", "dumpTask"), {"knacos_dump_queue_keys"}},
      {InModule("naming", "longConnection"), {"knacos_sdk_connections", {{"module", "naming"}}}},
      {InModule("naming", "serviceCount"), {"knacos_services"}},
      {InModule("naming", "domCount"), {"knacos_services"}},
      {InModule("naming", "ipCount"), {"knacos_instances"}},
      {InModule("naming", "subscriberCount"), {"knacos_subscriptions"}},
      {InModule("naming", "pushPendingTaskCount"), {"knacos_pushes_pending", {{"module", "naming"}}}},
      {InModule("naming", "failedPush"), {"knacos_push_retries_total"}},
      {InModule("naming", "httpHealthCheck"), {"knacos_health_checks_total", {{"type", "HTTP"}}}},
      {InModule("naming", "tcpHealthCheck"), {"knacos_health_checks_total", {{"type", "TCP"}}}},
      {InModule("naming", "mysqlHealthCheck"), {"knacos_health_checks_total", {{"type", "MYSQL"}}}},
  };
  static const std::vector<Restatement> kSubscribers = {
      {{{"version", "v1"}}, {"knacos_config_long_polls"}},
      {{{"version", "v2"}}, {"knacos_config_listening_connections"}},
  };
  static const std::vector<Restatement> kExceptions = {
      {InModule("config", "db"), {"knacos_store_errors_total"}},
      {InModule("config", "configNotify"), {"knacos_fanout_failures_total"}},
  };
  static const std::vector<Restatement> kTimers = {
      {InModule("config", "readConfigRt"), {"knacos_request_duration_seconds", {{"operation", "config_read"}}}},
      {InModule("config", "writeConfigRt"), {"knacos_request_duration_seconds", {{"operation", "config_publish"}}}},
      {InModule("config", "notifyRt"), {"knacos_fanout_seconds"}},
  };
  return {
      Restate(ours, {"nacos_monitor", "The gauges that Nacos's dashboards read.", MetricType::Gauge}, kMonitor),
      Restate(ours,
              {"nacos_config_subscriber", "Held long polls (v1) and listening connections (v2).", MetricType::Gauge},
              kSubscribers),
      Restate(ours, {"nacos_exception_total", "Failed store calls and change notices.", MetricType::Counter},
              kExceptions),
      Restate(ours, {"nacos_timer_seconds", "Time to read, publish and spread a config.", MetricType::Summary},
              kTimers),
  };
}

MetricFamilies SpringRequestSeries(const MetricFamilies& ours, const std::vector<api::Route>& routes,
                                   const std::vector<api::RpcMethod>& methods) {
  std::map<std::string_view, const api::Route*> oldest_routes;
  for (const api::Route& route : routes) {
    const api::Route*& oldest = oldest_routes[route.operation];
    if (oldest == nullptr || route.path < oldest->path) oldest = &route;
  }
  std::vector<Restatement> http;
  http.reserve(oldest_routes.size());
  for (const auto& [operation, route] : oldest_routes) {
    // A parameter can choose between operations on one route, so `operation` keeps the series apart.
    http.push_back({{{"method", route->method}, {"operation", route->operation}, {"uri", route->path}},
                    RequestTimes("http", route->operation)});
  }
  std::vector<Restatement> grpc;
  for (const api::RpcMethod& method : methods) {
    if (&*std::ranges::find(methods, method.operation, &api::RpcMethod::operation) != &method) continue;
    grpc.push_back({{{"requestClass", method.request_type}}, RequestTimes("grpc", method.operation)});
  }
  MetricFamilies timers = {
      Restate(ours, {"http_server_requests_seconds", "Time to answer over HTTP.", MetricType::Summary}, http),
      Restate(ours, {"grpc_server_requests_seconds", "Time to answer over gRPC.", MetricType::Summary}, grpc)};
  // Nacos has no timer for what was never asked. Its dashboards sum averages, which one 0/0 would blank.
  for (MetricFamily& family : timers) {
    std::erase_if(family.metric, [](const ClientMetric& timer) { return timer.summary.sample_count == 0; });
  }
  return timers;
}

}  // namespace knacos::server
