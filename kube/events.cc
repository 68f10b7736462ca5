#include "kube/events.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/crypto.h"
#include "common/log.h"

namespace knacos::kube {
namespace {

constexpr size_t kMaxNoteBytes = 1000;  // Leaves room under 1 kB to mend a character that was cut in two.
constexpr size_t kMaxNamePrefix = 200;
constexpr size_t kMaxRemembered = 4096;
constexpr double kBurst = 25;
constexpr Duration kRefillPeriod = 5min;
constexpr Duration kSeriesGap = 6min;

std::string Fingerprint(const Event& event) {
  const std::string content =
      fmt::format("{}\n{}\n{}\n{}\n{}", event.key.ToString(), event.uid, event.reason, event.action, event.note);
  return Hex(Sha256(content).substr(0, 8));
}

std::string EventName(const Event& event, const std::string& suffix) {
  const std::string prefix = event.key.name.substr(0, kMaxNamePrefix);
  return prefix.substr(0, prefix.find_last_not_of("-.") + 1) + "." + suffix;
}

}  // namespace

EventRecorder::EventRecorder(Client& client, const Clock& clock, std::string controller, std::string instance)
    : client_(client), clock_(clock), controller_(std::move(controller)), instance_(std::move(instance)) {}

EventRecorder::~EventRecorder() {
  stop_.request_stop();
  writer_.Stop();
}

void EventRecorder::Record(Event event) {
  std::ignore = writer_.TryPost([this, event = std::move(event)] { Write(event); });
}

// For each reason apart, so that routine news of an object cannot use up the room for rare news.
bool EventRecorder::Allow(const Event& event, MonoTime now) {
  if (allowances_.size() >= kMaxRemembered) allowances_.clear();
  const std::string subject = fmt::format("{} {} {}", event.key.ToString(), event.uid, event.reason);
  Allowance& allowance = allowances_.try_emplace(subject, Allowance{kBurst, now}).first->second;
  allowance.events = std::min(kBurst, allowance.events + ToSeconds(now - allowance.at) / ToSeconds(kRefillPeriod));
  allowance.at = now;
  if (allowance.events < 1) return false;
  allowance.events -= 1;
  return true;
}

void EventRecorder::Write(const Event& event) {
  const MonoTime now = clock_.Now();
  const std::string fingerprint = Fingerprint(event);
  if (series_.size() >= kMaxRemembered) series_.clear();
  Series& series = series_[fingerprint];
  if (now - series.last_seen >= kSeriesGap) series = {};
  series.last_seen = now;
  if (series.count > 0 && event.once) return;
  if (!Allow(event, now)) return;

  const CallOptions options{.stop = stop_.get_token()};
  const std::string ns = event.key.ns.empty() ? "default" : event.key.ns;
  const std::string time = FormatMicroTime(clock_.Wall());
  if (series.count > 0) {
    const Json repeat = {{"series", {{"count", ++series.count}, {"lastObservedTime", time}}}};
    if (client_.Patch(kEvents, {ns, series.name}, repeat, options).status().code() != Status::Code::kNotFound) return;
  }
  series.name = EventName(event, event.once ? fingerprint : Hex(RandomBytes(8)));
  const Json object = {{"apiVersion", kEvents.api_version},
                       {"kind", kEvents.kind},
                       {"metadata", {{"namespace", ns}, {"name", series.name}}},
                       {"regarding",
                        {{"apiVersion", event.resource.api_version},
                         {"kind", event.resource.kind},
                         {"namespace", event.key.ns},
                         {"name", event.key.name},
                         {"uid", event.uid}}},
                       {"eventTime", time},
                       {"type", event.warning ? "Warning" : "Normal"},
                       {"reason", event.reason},
                       {"action", event.action},
                       {"note", event.note.substr(0, kMaxNoteBytes)},
                       {"reportingController", controller_},
                       {"reportingInstance", instance_}};
  const Status created = client_.Create(kEvents, object, options).status();
  series.count = created.ok() || created.code() == Status::Code::kAlreadyExists ? 1 : 0;
  if (series.count == 0) log::Debug("Dropped the Event {}: {}", event.reason, created.message());
}

}  // namespace knacos::kube
