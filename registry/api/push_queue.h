#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "common/clock.h"
#include "registry/api/push_backlog.h"
#include "registry/api/session.h"

namespace knacos::api {

// What one session has yet to push or to see acknowledged: at most one entry a topic. Not thread-safe.
class PushQueue {
 public:
  struct Attempt {
    uint64_t request_id;
    Session::PushBuilder build;
    bool is_retry;
  };

  void Mark(std::string topic, Session::PushBuilder build, Task on_ack);

  // The oldest topic that waits to be sent, which then waits for its acknowledgement.
  std::optional<Attempt> Take(MonoTime now);

  // Forgets a topic and returns its `on_ack`. Does nothing if the topic has had news since that request.
  Task Finish(uint64_t request_id);

  // Queues again whatever has gone unacknowledged too long. A retry keeps its request id, so a late answer counts.
  void Expire(MonoTime now);

  bool empty() const { return ids_.empty(); }
  void AddTo(PushBacklog& total) const;

 private:
  struct Entry {
    std::string topic;
    Session::PushBuilder build;
    Task on_ack;
    int attempts = 0;
    MonoTime retry_at;
  };

  absl::flat_hash_map<std::string, uint64_t> ids_;
  std::map<uint64_t, Entry> waiting_;
  std::map<uint64_t, Entry> sent_;
  uint64_t next_id_ = 1;
};

}  // namespace knacos::api
