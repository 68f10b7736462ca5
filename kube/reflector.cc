#include "kube/reflector.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "common/crypto.h"
#include "common/log.h"

namespace knacos::kube {
namespace {

constexpr Duration kFirstBackoff = 800ms;
constexpr Duration kLongestBackoff = 30s;
constexpr Duration kQuietPeriod = 2min;
constexpr Duration kShortestHealthyWatch = 1s;

class Reflector {
 public:
  Reflector(Client& client, const Selection& selection, ObjectSink& sink, const Clock& clock)
      : client_(client), selection_(selection), sink_(sink), clock_(clock) {}

  // One list or one watch. Returns how long to wait before the next.
  Duration Step(const std::stop_token& stop) {
    const Status outcome = version_.empty() ? List(stop) : Watch(stop);
    if (stop.stop_requested()) return {};
    SetHealth(outcome);
    return outcome.ok() ? Duration() : Backoff();
  }

 private:
  Status List(const std::stop_token& stop) {
    sink_.ListBegan();
    const auto on_object = [this](const Json& object) { sink_.Listed(object); };
    const auto on_restart = [this] { sink_.ListBegan(); };
    KNACOS_ASSIGN_OR_RETURN(version_, client_.List(selection_, on_object, on_restart, {.timeout = 1min, .stop = stop}));
    sink_.ListCompleted();
    just_listed_ = true;
    return {};
  }

  Status Watch(const std::stop_token& stop) {
    const MonoTime began = clock_.Now();
    const bool resuming = !std::exchange(just_listed_, false);
    bool had_events = false;
    const auto on_event = [&](WatchEvent event, const Json& object) {
      had_events = true;
      SetHealth({});
      if (event == WatchEvent::kChanged) sink_.Changed(object);
      if (event == WatchEvent::kDeleted) sink_.Deleted(object);
      version_ = TextField(object, {"metadata", "resourceVersion"});
    };
    const Result<WatchEnd> end = client_.Watch(selection_, std::string(version_), on_event, stop);
    if (!end.ok()) {
      // A server that is away or busy is not helped by a list.
      const Status::Code code = end.status().code();
      if (code != Status::Code::kUnavailable && code != Status::Code::kThrottled) version_.clear();
      return end.status();
    }
    if (*end == WatchEnd::kExpired) version_.clear();
    if (*end == WatchEnd::kExpired && resuming) return {};
    if (had_events || clock_.Now() - began >= kShortestHealthyWatch) return {};
    return Status::Unavailable(fmt::format("the watch of {} ended as soon as it began", selection_.resource.plural));
  }

  void SetHealth(const Status& status) {
    if (status.message() == failure_) return;
    failure_ = status.message();
    if (status.ok()) {
      log::Info("Watching {} again", selection_.resource.plural);
    } else {
      log::Warn("Cannot watch {}, and will keep trying: {}", selection_.resource.plural, failure_);
    }
    sink_.HealthChanged(status);
  }

  Duration Backoff() {
    const MonoTime now = clock_.Now();
    const bool quiet = !failed_at_ || now - *failed_at_ >= kQuietPeriod;
    backoff_ = quiet ? kFirstBackoff : std::min(2 * backoff_, kLongestBackoff);
    failed_at_ = now;
    return backoff_ + backoff_ * static_cast<int>(RandomId() % 250) / 1000;
  }

  Client& client_;
  const Selection& selection_;
  ObjectSink& sink_;
  const Clock& clock_;
  std::string version_;  // Empty: a list is needed.
  bool just_listed_ = false;
  std::string failure_;
  std::optional<MonoTime> failed_at_;
  Duration backoff_{};
};

}  // namespace

void Reflect(Client& client, const Selection& selection, ObjectSink& sink, const Clock& clock,
             const std::stop_token& stop, const std::function<void(Duration, const std::stop_token&)>& sleep) {
  Reflector reflector(client, selection, sink, clock);
  while (!stop.stop_requested()) {
    if (const Duration wait = reflector.Step(stop); wait > Duration()) sleep(wait, stop);
  }
}

}  // namespace knacos::kube
