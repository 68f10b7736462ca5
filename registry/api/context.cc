#include "registry/api/context.h"

#include <fmt/core.h>

#include "common/worker_pool.h"

namespace knacos::api {

void Context::Offload(RunOn run_on, Task task, Refuse refuse) const {
  // By then an SDK has given up, and a write that it takes for failed should not land.
  constexpr Duration kQueuePatience = 15s;
  const bool reads = run_on == RunOn::kReader;
  (reads ? readers : workers).PostOrRefuse(clock, kQueuePatience, std::move(task), [reads, refuse = std::move(refuse)] {
    refuse(Status::Unavailable(
        fmt::format("Too many requests are waiting for {}. Try again shortly.", reads ? "lists" : "the store")));
  });
}

}  // namespace knacos::api
