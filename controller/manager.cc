#include "controller/manager.h"

#include <prometheus/exposer.h>
#include <prometheus/registry.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <thread>
#include <utility>

#include "common/crypto.h"
#include "common/log.h"
#include "common/metrics.h"
#include "common/text.h"
#include "common/version.h"
#include "controller/caches.h"
#include "controller/cluster_reconciler.h"
#include "controller/config_reconciler.h"
#include "controller/state_metrics.h"
#include "kube/work_queue.h"

namespace knacos::controller {
namespace {

// Back-off alone would grow past the point where anyone waits for a repair.
constexpr Duration kLongestRetryWait = 30s;

// Counts the requests that pass through it.
class CountingTransport final : public http_client::Transport {
 public:
  CountingTransport(std::unique_ptr<Transport> inner, Metrics& metrics)
      : inner_(std::move(inner)), reads_(Requests(metrics, "read")), writes_(Requests(metrics, "write")) {}

  void Send(http_client::Request request, std::stop_token stop, Done done) override {
    (request.method == "GET" ? reads_ : writes_).Increment();
    inner_->Send(std::move(request), std::move(stop), std::move(done));
  }

  Result<http_client::Response> Stream(http_client::Request request, std::stop_token stop,
                                       const OnData& on_data) override {
    reads_.Increment();
    return inner_->Stream(std::move(request), std::move(stop), on_data);
  }

 private:
  static prometheus::Counter& Requests(Metrics& metrics, const char* access) {
    return metrics.Counter("knacos_controller_api_requests_total",
                           "Requests to the Kubernetes API server, but for those about the Lease.",
                           {{"access", access}});
  }

  const std::unique_ptr<Transport> inner_;
  prometheus::Counter& reads_;
  prometheus::Counter& writes_;
};

// The keys of one kind of work, and its metrics.
class Loop {
 public:
  using Reconcile = std::function<Requeue(const ObjectKey&)>;

  Loop(const std::string& kind, const Clock& clock, Metrics& metrics)
      : kind_(kind),
        clock_(clock),
        queue_(clock),
        successes_(Reconciles(metrics, "success")),
        conflicts_(Reconciles(metrics, "conflict")),
        errors_(Reconciles(metrics, "error")),
        latency_(
            metrics.Latency("knacos_controller_reconcile_seconds", "How long a reconcile took.", {{"kind", kind}})) {
    metrics.Sample("knacos_controller_queue_depth", "Objects that are due a reconcile and wait for a worker.",
                   {{"kind", kind}}, [this] { return static_cast<double>(queue_.depth()); });
  }

  std::function<void(const ObjectKey&)> Adder() {
    return [this](const ObjectKey& key) { queue_.Add(key); };
  }

  void Work(const Reconcile& reconcile, const std::stop_token& stop) {
    while (const std::optional<ObjectKey> key = queue_.Take(stop)) {
      const MonoTime began = clock_.Now();
      const Requeue outcome = Guarded(reconcile, *key);
      if (stop.stop_requested()) return;
      latency_.Observe(ToSeconds(clock_.Now() - began));
      if (outcome.ok()) {
        successes_.Increment();
        if (const std::optional<Duration>& delay = *outcome) queue_.Add(*key, *delay);
        queue_.Done(*key);
        continue;
      }
      const bool routine = outcome.status().code() == Status::Code::kConflict;  // The cache lagged.
      (routine ? conflicts_ : errors_).Increment();
      log::Write(routine ? log::Level::kDebug : log::Level::kWarn, "{} {} will be retried: {}",
                 fmt::make_format_args(kind_, key->ToString(), outcome.status().message()));
      queue_.Add(*key, kLongestRetryWait);
      queue_.Failed(*key);
    }
  }

 private:
  // One object of a shape that we did not foresee must not stop the care of all the others.
  static Requeue Guarded(const Reconcile& reconcile, const ObjectKey& key) {
    try {
      return reconcile(key);
    } catch (const std::exception& error) {
      return Status::Internal(error.what());
    }
  }

  prometheus::Counter& Reconciles(Metrics& metrics, const char* result) const {
    return metrics.Counter("knacos_controller_reconciles_total", "Reconciles, by kind and result.",
                           {{"kind", kind_}, {"result", result}});
  }

  const std::string kind_;
  const Clock& clock_;
  kube::WorkQueue queue_;
  prometheus::Counter& successes_;
  prometheus::Counter& conflicts_;
  prometheus::Counter& errors_;
  prometheus::Histogram& latency_;
};

Result<std::unique_ptr<prometheus::Exposer>> Listen(const Settings& settings) {
  const int port = static_cast<int>(settings.metrics_port);
  // A leading plus asks for IPv6 as well as IPv4, which not every machine has.
  const std::vector<std::string> addresses = settings.bind == "*"
                                                 ? std::vector{fmt::format("+{}", port), std::to_string(port)}
                                                 : std::vector{JoinHostPort(settings.bind, port)};
  for (const std::string& address : addresses) {
    try {
      return std::make_unique<prometheus::Exposer>(address);
    } catch (const std::exception& error) {
      log::Debug("Cannot listen on {}: {}", address, error.what());
    }
  }
  return Status::Unavailable(
      fmt::format("cannot listen on {}: the port is in use, or the address is not this machine's. See --metrics-port "
                  "and --bind.",
                  JoinHostPort(settings.bind, port)));
}

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

class Manager {
 public:
  explicit Manager(Settings settings) : settings_(std::move(settings)) {}

  Status Run(const std::stop_token& stop) {
    KNACOS_RETURN_IF_ERROR(Connect());
    KNACOS_ASSIGN_OR_RETURN(exposer_, Listen(settings_));
    caches_ = std::make_unique<Caches>(
        *client_, clock_, settings_,
        Caches::Listeners{
            .cluster = clusters_.Adder(), .config = configs_.Adder(), .cluster_began_serving = orphans_.Adder()});
    state_metrics_ = StateMetrics(*caches_);
    exposer_->RegisterCollectable(state_metrics_);
    exposer_->RegisterCollectable(metrics_.collectable());
    exposer_->RegisterCollectable(empty_page_, "/healthz");
    log::Info("{} {} uses the API server {}, and serves metrics on port {}", kProgram, Version(),
              client_->config().server, settings_.metrics_port);

    while (!caches_->synced() && !stop.stop_requested()) kube::Sleep(50ms, stop);
    exposer_->RegisterCollectable(empty_page_, "/readyz");

    kube::Election election(*lease_client_, clock_, {settings_.ns, settings_.lease},
                            fmt::format("{}_{}", HostName(), Hex(RandomBytes(8))), settings_.lease_timing);
    if (!election.Acquire(stop)) return {};
    KNACOS_RETURN_IF_ERROR(Lead(election, stop));
    if (const Status released = election.Release(); !released.ok()) {
      log::Warn("The Lease will have to expire, because it could not be released: {}", released.message());
    }
    return {};
  }

 private:
  Status Connect() {
    KNACOS_ASSIGN_OR_RETURN(const kube::Config config, kube::LoadConfig(settings_.kubeconfig));
    if (settings_.ns.empty()) settings_.ns = config.ns;
    const auto counted = [this](http_client::Options options) -> Result<std::unique_ptr<http_client::Transport>> {
      KNACOS_ASSIGN_OR_RETURN(auto inner, http_client::NewTransport(std::move(options)));
      return std::make_unique<CountingTransport>(std::move(inner), metrics_);
    };
    KNACOS_ASSIGN_OR_RETURN(client_, kube::Client::New(config, kProgram, clock_, counted));
    KNACOS_ASSIGN_OR_RETURN(lease_client_, kube::Client::New(config, kProgram, clock_));
    return {};
  }

  // Nothing writes any more once this returns.
  Status Lead(kube::Election& election, const std::stop_token& stop) {
    log::Info("Leading, with the Lease {}/{}", settings_.ns, settings_.lease);
    leader_.Set(1);
    std::stop_source done;
    kube::EventRecorder events(*client_, clock_, "knacos.io/controller", HostName());
    const Context context{settings_, clock_, *client_, *caches_, events, {.stop = done.get_token()}};
    ClusterReconciler cluster_reconciler(context);
    ConfigReconciler config_reconciler(context);

    std::vector<std::jthread> workers;
    const auto start = [&](Loop& loop, Loop::Reconcile reconcile) {
      workers.emplace_back(
          [&loop, &done, reconcile = std::move(reconcile)] { loop.Work(reconcile, done.get_token()); });
    };
    for (int64_t i = 0; i < settings_.workers; ++i) {
      start(clusters_, std::bind_front(&ClusterReconciler::Reconcile, &cluster_reconciler));
      start(configs_, std::bind_front(&ConfigReconciler::Reconcile, &config_reconciler));
    }
    start(orphans_, std::bind_front(&ConfigReconciler::ReleaseOrphans, &config_reconciler));

    Status held = election.Hold(stop);
    done.request_stop();
    leader_.Set(0);
    return held;
  }

  Settings settings_;
  const SystemClock clock_{};
  Metrics metrics_;
  prometheus::Gauge& leader_ = metrics_.Gauge("knacos_controller_leader", "1 in the process that holds the Lease.");
  Loop clusters_{"NacosCluster", clock_, metrics_};
  Loop configs_{"NacosConfig", clock_, metrics_};
  Loop orphans_{"DeclaredKeys", clock_, metrics_};
  std::unique_ptr<kube::Client> client_;
  std::unique_ptr<kube::Client> lease_client_;
  std::unique_ptr<Caches> caches_;
  std::shared_ptr<prometheus::Collectable> state_metrics_;
  const std::shared_ptr<prometheus::Registry> empty_page_ = std::make_shared<prometheus::Registry>();
  std::unique_ptr<prometheus::Exposer> exposer_;  // Last, because a scrape reads the rest.
};

}  // namespace

Status RunOperator(Settings settings, const std::stop_token& stop) { return Manager(std::move(settings)).Run(stop); }

}  // namespace knacos::controller
