#pragma once

#include "registry/api/rpc_router.h"
#include "registry/directory/directory.h"

namespace knacos {
class Metrics;
}

namespace knacos::server {

// Evens out gRPC connections after a member has joined. It relies on a Service to send a moved SDK to any member, so
// it is for Kubernetes only. A connection is moved at most once for each member that joins. Runs on `timers`.
class Balancer {
 public:
  Balancer(directory::Directory& directory, api::RpcRouter& rpc, Executor& timers, const Clock& clock,
           Metrics& metrics);

 private:
  void Step();
  void Move(int64_t count);

  directory::Directory& directory_;
  api::RpcRouter& rpc_;
  const Clock& clock_;
  Metrics& metrics_;
  MonoTime newest_member_;   // When we first heard the member that joined last.
  uint64_t last_older_ = 0;  // Sessions up to this number were set up before it could have had them.
  MonoTime next_round_;
};

}  // namespace knacos::server
