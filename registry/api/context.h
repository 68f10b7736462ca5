#pragma once

#include <functional>
#include <string_view>

#include "common/clock.h"
#include "registry/auth/gate.h"

namespace knacos {
class Metrics;
class WorkerPool;
}  // namespace knacos

namespace knacos::api {

// What both routers need of the process. All of it must outlive them.
struct Context {
  const Clock& clock;
  Metrics& metrics;
  auth::Gate& gate;
  WorkerPool& workers;
  WorkerPool& password_workers;  // Apart, so that a flood of logins cannot hold up writes.
  // Whether X-Forwarded-For from this address is believed.
  std::function<bool(std::string_view ip)> is_trusted_proxy;
};

}  // namespace knacos::api
