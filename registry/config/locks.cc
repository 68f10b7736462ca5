#include "registry/config/locks.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "registry/config/model.h"

namespace knacos::config {
namespace {

constexpr size_t kMaxLockKey = 512;
constexpr int64_t kDefaultLeaseMillis = 30'000;
constexpr int64_t kLongestLeaseMillis = 1'800'000;

}  // namespace

Locks::Locks(Records& records, const Clock& clock) : records_(records), clock_(clock) {
  records_.Observe(RecordKind::kLock, [this](std::string_view name, const Records::Value& value) {
    const std::lock_guard lock(mutex_);
    if (!value) {
      seen_.erase(std::string(name));
      return;
    }
    const Result<Lease> lease = DecodeLease(*value);
    const std::chrono::milliseconds length(lease.ok() ? lease->millis : kLongestLeaseMillis);
    seen_[std::string(name)] = {.value = *value, .expires_at = clock_.Now() + length};
  });
}

Result<bool> Locks::Acquire(std::string_view key, int64_t millis) {
  const Lease lease{.token = NewId(),
                    .millis = millis < 0 ? kDefaultLeaseMillis : std::min(millis, kLongestLeaseMillis)};
  return Swap(key, /*if_held=*/false, EncodeLease(lease));
}

Result<bool> Locks::Release(std::string_view key) { return Swap(key, /*if_held=*/true, std::nullopt); }

Status Locks::Sweep() {
  std::vector<std::string> expired;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, sighting] : seen_) {
      if (sighting.expires_at <= clock_.Now()) expired.push_back(key);
    }
  }
  for (const std::string& key : expired) KNACOS_RETURN_IF_ERROR(Swap(key, /*if_held=*/false, std::nullopt).status());
  return {};
}

bool Locks::IsHeld(std::string_view key, const Records::Value& stored) const {
  if (!stored) return false;
  const std::lock_guard lock(mutex_);
  const auto sighting = seen_.find(key);
  return sighting == seen_.end() || sighting->second.value != *stored || clock_.Now() < sighting->second.expires_at;
}

Result<bool> Locks::Swap(std::string_view key, bool if_held, const Records::Value& next) {
  if (key.empty() || key.size() > kMaxLockKey) {
    return Status::Invalid(fmt::format("a lock's key must have 1 to {} bytes", kMaxLockKey));
  }
  const Status status =
      records_.Update(RecordKind::kLock, key, [&](const Records::Value& stored) -> Result<Records::Value> {
        if (IsHeld(key, stored) != if_held) return Status::Conflict("the lock is not in that state");
        return next;
      });
  if (status.ok() || status.code() == Status::Code::kConflict) return status.ok();
  return status;
}

}  // namespace knacos::config
