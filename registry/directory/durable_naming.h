#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "registry/directory/directory.h"
#include "registry/durable/records.h"

namespace knacos {
class WorkerPool;
}

namespace knacos::directory {

// The part of naming that lives in the store: service settings, persistent instances and overrides. It mirrors their
// records into the directory. Thread-safe. The methods that return a Status block, and have taken effect on every
// linked member when they return.
class DurableNaming {
 public:
  // Call before the member starts.
  DurableNaming(Directory& directory, Records& records, WorkerPool& workers, Executor& timers);

  // Until this is ok, a service that seems unknown may not be.
  Status Loaded() const { return records_.Loaded(); }

  // The slowest to return of the providers that the cluster may have had when it last ran.
  cluster::Providers FormerProviders() const { return Loaded().ok() ? marked_.load() : cluster::Providers::kPrompt; }

  // Keeps that answer true for the next start. Cheap: call with each ephemeral registration.
  void NoteEphemeral(cluster::Providers providers = cluster::Providers::kPrompt) {
    if (marked_.load(std::memory_order_relaxed) < providers) Mark(providers);
  }

  // The service's view, or a failure if it does not exist.
  Result<naming::ViewPtr> Existing(const naming::ServiceKey& key) const;

  Status CreateService(const naming::ServiceKey& key, const naming::ServiceSettings& settings);
  Status EditService(const naming::ServiceKey& key, const std::function<void(naming::ServiceSettings&)>& edit);
  Status DeleteService(const naming::ServiceKey& key);

  Status Register(const naming::ServiceKey& key, const naming::Instance& instance);
  Status Deregister(const naming::ServiceKey& key, const naming::InstanceKey& instance);
  // Only where no checker would contradict it.
  Status SetHealth(const naming::ServiceKey& key, const naming::InstanceKey& instance, bool healthy);

  Status EditOverride(const naming::ServiceKey& key, const naming::InstanceKey& instance,
                      const std::function<void(naming::Override&)>& edit);

 private:
  void Mark(cluster::Providers providers);
  void ReviewMarker();

  Directory& directory_;
  Records& records_;
  WorkerPool& workers_;
  std::atomic<cluster::Providers> marked_ = cluster::Providers::kNone;
  std::atomic<bool> marking_ = false;
  int empty_reviews_ = 0;  // Used on the timers' loop.
};

}  // namespace knacos::directory
