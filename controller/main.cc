#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <stop_token>
#include <thread>

#include "common/exit.h"
#include "common/flags.h"
#include "common/log.h"
#include "controller/manager.h"
#include "controller/names.h"
#include "controller/settings.h"

namespace knacos::controller {
namespace {

constexpr int kBadSetting = 2;

void Declare(Flags& flags, Settings& settings) {
  flags.Add("kubeconfig", settings.kubeconfig, "Else KUBECONFIG, the pod's service account or ~/.kube/config");
  flags.Add("watch-namespaces", settings.watch_namespaces, "The only namespaces to work in; all if not given");
  flags.Add("namespace", settings.ns, "The operator's own namespace; the pod's or the context's if not given");
  flags.Add("default-image", settings.default_image, "The image of a new NacosCluster that names none");
  flags.Add("node-reader-role", settings.node_reader_role, "A ClusterRole to bind to members, to read nodes' zones");
  flags.Add("secret-check-period", settings.secret_check_period, "How often to read what is not watched, by name");
  flags.Add("workers", settings.workers, "How many objects of a kind to reconcile at once", 1, 64);
  flags.Section("Leader election");
  flags.Add("lease", settings.lease, "The name of the Lease");
  flags.Add("lease-duration", settings.lease_timing.duration, "How long others wait for a silent leader");
  flags.Add("lease-renew-deadline", settings.lease_timing.renew_deadline, "How long a leader tries to renew");
  flags.Add("lease-retry", settings.lease_timing.retry, "The time between attempts");
  flags.Section("Monitoring");
  flags.Add("bind", settings.bind, "The address of /metrics, /healthz and /readyz; * for all");
  flags.Add("metrics-port", settings.metrics_port, "Their port", 1, 65535);
}

Status Validate(const Settings& settings) {
  if (settings.default_image.empty()) return Status::Invalid("--default-image must not be empty");
  if (settings.secret_check_period < 100ms) return Status::Invalid("--secret-check-period must be at least 100ms");
  if (std::ranges::count(settings.watch_namespaces, "") > 0) {
    return Status::Invalid("--watch-namespaces has an empty name");
  }
  if (!settings.node_reader_role.empty() && !settings.watch_namespaces.empty()) {
    return Status::Invalid("--node-reader-role needs cluster-wide rights, so it cannot go with --watch-namespaces");
  }
  return settings.lease_timing.Validate();
}

// Call before any other thread starts, so that all of them leave these signals to this one.
Status RunUntilSignalled(Settings settings) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);

  std::stop_source stop;
  const std::jthread waiter([&](const std::stop_token& finished) {
    const std::stop_callback wake(finished, [] { kill(getpid(), SIGTERM); });
    int signal = 0;
    sigwait(&signals, &signal);
    stop.request_stop();
  });
  return RunOperator(std::move(settings), stop.get_token());
}

int Main(int argc, const char* const* argv) {
  Settings settings{.default_image = "localhost/knacos:dev"};
  std::string log_level = "info";
  std::string log_format = "text";
  Flags flags(kProgram, "The Kubernetes operator for Knacos: it runs NacosClusters and publishes NacosConfigs.");
  Declare(flags, settings);
  flags.Add("log-level", log_level, "The least that is logged", {"debug", "info", "warn", "error"});
  flags.Add("log-format", log_format, "The form of a log line", {"text", "json"});
  if (const std::optional<int> exit_status = flags.Parse(argc, argv)) return *exit_status;

  for (const Status& status : {log::SetFormat(log_format), log::SetLevel(log_level), Validate(settings)}) {
    if (status.ok()) continue;
    log::Error("{}", status.message());
    return kBadSetting;
  }
  const Status ended = RunUntilSignalled(std::move(settings));
  if (!ended.ok()) log::Error("{}", ended.message());
  return ended.ok() ? 0 : 1;
}

}  // namespace
}  // namespace knacos::controller

int main(int argc, char** argv) {
  try {
    knacos::Exit(knacos::controller::Main(argc, argv));
  } catch (const std::exception& error) {
    knacos::log::Error("{}", error.what());
    knacos::Exit(1);
  }
}
