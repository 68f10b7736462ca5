#include "kube/election.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <utility>

#include "common/crypto.h"
#include "common/log.h"

namespace knacos::kube {
namespace {

LeaseRecord ReadLease(const Json& lease) {
  const Json& spec = Field(lease, {"spec"});
  return {.holder = TextField(spec, {"holderIdentity"}),
          .duration = std::chrono::seconds(IntField(spec, {"leaseDurationSeconds"})),
          .acquire_time = TextField(spec, {"acquireTime"}),
          .renew_time = TextField(spec, {"renewTime"}),
          .transitions = IntField(spec, {"leaseTransitions"})};
}

Json LeaseSpec(const LeaseRecord& record) {
  return {{"holderIdentity", record.holder},
          {"leaseDurationSeconds", ToMillis(record.duration) / 1000},
          {"acquireTime", record.acquire_time},
          {"renewTime", record.renew_time},
          {"leaseTransitions", record.transitions}};
}

}  // namespace

Status LeaseTiming::Validate() const {
  if (retry > 0s && duration > renew_deadline && renew_deadline * 5 > retry * 6 && duration % 1s == 0s) return {};
  return Status::Invalid(fmt::format(
      "the Lease's duration ({} s) must be whole seconds and more than its renew deadline ({} s), which must be more "
      "than 1.2 times its retry period ({} s)",
      ToSeconds(duration), ToSeconds(renew_deadline), ToSeconds(retry)));
}

std::optional<LeaseRecord> Elector::Step(const LeaseRecord& record, MonoTime now, WallMillis wall) {
  // The holder's clock may be wrong, so a Lease ages from when we saw it change.
  if (record != seen_) {
    seen_ = record;
    seen_at_ = now;
  }
  const bool ours = record.holder == identity_;
  if (!ours && !record.holder.empty() && now - seen_at_ < record.duration) return std::nullopt;
  const std::string time = FormatMicroTime(wall);
  const bool first_holder = record == LeaseRecord{};
  return LeaseRecord{.holder = identity_,
                     .duration = duration_,
                     .acquire_time = ours ? record.acquire_time : time,
                     .renew_time = time,
                     .transitions = record.transitions + (ours || first_holder ? 0 : 1)};
}

Election::Election(Client& client, const Clock& clock, ObjectKey lease, std::string identity, LeaseTiming timing)
    : client_(client),
      clock_(clock),
      lease_(std::move(lease)),
      identity_(std::move(identity)),
      timing_(timing),
      elector_(identity_, timing.duration) {}

Result<bool> Election::TryToLead(const CallOptions& options) {
  const MonoTime began = clock_.Now();
  Result<Json> read = client_.Get(kLeases, lease_, options);
  if (!read.ok() && read.status().code() != Status::Code::kNotFound) return read.status();
  Json lease = read.ok() ? *read
                         : Json{{"apiVersion", kLeases.api_version},
                                {"kind", kLeases.kind},
                                {"metadata", {{"namespace", lease_.ns}, {"name", lease_.name}}}};
  const std::optional<LeaseRecord> next = elector_.Step(ReadLease(lease), clock_.Now(), clock_.Wall());
  if (!next) return false;
  lease["spec"] = LeaseSpec(*next);
  KNACOS_RETURN_IF_ERROR(
      (read.ok() ? client_.Update(kLeases, lease, options) : client_.Create(kLeases, lease, options)).status());
  renewed_at_ = began;
  return true;
}

bool Election::Acquire(const std::stop_token& stop) {
  std::string last_failure;
  while (!stop.stop_requested()) {
    const Result<bool> leading = TryToLead({.timeout = timing_.renew_deadline / 2, .stop = stop});
    if (leading.ok() && *leading) return true;
    const Status status = leading.status();
    const bool outrun = status.code() == Status::Code::kConflict || status.code() == Status::Code::kAlreadyExists;
    if (!status.ok() && !outrun && !stop.stop_requested() && status.message() != last_failure) {
      log::Warn("Cannot stand for leader, and will keep trying: {}", status.message());
    }
    last_failure = status.message();
    Sleep(timing_.retry + timing_.retry * static_cast<int>(RandomId() % 1200) / 1000, stop);
  }
  return false;
}

Status Election::Hold(const std::stop_token& stop) {
  std::string failure = "this process was paused";
  for (;;) {
    Sleep(std::min(timing_.retry, renewed_at_ + timing_.renew_deadline - clock_.Now()), stop);
    if (stop.stop_requested()) return {};
    const Duration left = renewed_at_ + timing_.renew_deadline - clock_.Now();
    if (left <= 0s) {
      return Status::Unavailable(fmt::format("the Lease {} was not renewed in time: {}", lease_.ToString(), failure));
    }
    const Result<bool> leading = TryToLead({.timeout = left / 2, .stop = stop});  // A round is two requests.
    if (leading.ok() && !*leading) return Status::Conflict("another process holds the Lease " + lease_.ToString());
    if (!leading.ok()) failure = leading.status().message();
  }
}

Status Election::Release() {
  const CallOptions options{.timeout = timing_.renew_deadline / 2};
  KNACOS_ASSIGN_OR_RETURN(Json lease, client_.Get(kLeases, lease_, options));
  if (ReadLease(lease).holder != identity_) return {};
  lease["spec"]["holderIdentity"] = "";
  return client_.Update(kLeases, lease, options).status();
}

}  // namespace knacos::kube
