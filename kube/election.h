#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>

#include "common/clock.h"
#include "common/status.h"
#include "kube/client.h"
#include "kube/object.h"

namespace knacos::kube {

struct LeaseTiming {
  Duration duration = 15s;
  Duration renew_deadline = 10s;
  Duration retry = 2s;

  // Requires duration > renew_deadline > 1.2 x retry, and a duration in whole seconds.
  Status Validate() const;
};

// A Lease's spec. The times are the holder's, and mean nothing to others but that they change.
struct LeaseRecord {
  std::string holder;
  Duration duration{};
  std::string acquire_time;
  std::string renew_time;
  int64_t transitions = 0;

  bool operator==(const LeaseRecord&) const = default;
};

// Decides who may hold a Lease. No I/O.
class Elector {
 public:
  Elector(std::string identity, Duration duration) : identity_(std::move(identity)), duration_(duration) {}

  // Given the record just read, returns the one to write in its place, or nullopt while another holds the Lease.
  std::optional<LeaseRecord> Step(const LeaseRecord& record, MonoTime now, WallMillis wall);

 private:
  std::string identity_;
  Duration duration_;
  LeaseRecord seen_;
  MonoTime seen_at_;
};

// Leader election on one Lease. There is no fencing: a paused former leader can still write. Not thread-safe.
class Election {
 public:
  // `client` and `clock` must outlive this. `identity` must be unique to the process.
  Election(Client& client, const Clock& clock, ObjectKey lease, std::string identity, LeaseTiming timing = {});

  // Blocks until this process leads. False if `stop` was requested first.
  [[nodiscard]] bool Acquire(const std::stop_token& stop);

  // Renews the Lease until `stop` is requested. Fails when the Lease is lost: stop writing, and exit.
  Status Hold(const std::stop_token& stop);

  // Lets another take over without waiting. Stop all writers first.
  Status Release();

 private:
  // One round. False if another holds the Lease.
  Result<bool> TryToLead(const CallOptions& options);

  Client& client_;
  const Clock& clock_;
  const ObjectKey lease_;
  const std::string identity_;
  const LeaseTiming timing_;
  Elector elector_;
  MonoTime renewed_at_;
};

}  // namespace knacos::kube
