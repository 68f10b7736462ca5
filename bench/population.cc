#include "bench/population.h"

#include <fmt/core.h>

#include <numeric>

#include "common/crypto.h"

namespace knacos::bench {

std::string FreshName(std::string_view stem) { return fmt::format("{}-{:08x}", stem, RandomId() >> 32); }

Services::Services(Driver& driver, const Options& options, size_t holders) {
  constexpr size_t kMostEach = 1000;  // Servers limit what one connection may hold.
  const size_t total = options.services * kInstancesAService;
  // A connection has one instance in a service at most.
  holders = std::max({holders, kInstancesAService, total / kMostEach});
  driver.Step(fmt::format("registering {} instances from {} connections", total, holders));
  std::vector<size_t> next(holders);
  std::iota(next.begin(), next.end(), 0);
  driver.Drive(driver.Connect(Protocol::kGrpc, options.servers[0], holders),
               [&](size_t holder) -> std::optional<Operation> {
                 const size_t instance = std::exchange(next[holder], next[holder] + holders);
                 if (instance >= total) return std::nullopt;
                 return Register(Protocol::kGrpc, NameOf(instance / kInstancesAService), instance);
               });
  driver.Pause(options.warm_up);  // Other servers list an instance some time after they have acknowledged it.
}

Operation Services::QueryOf(Protocol protocol, size_t service) const {
  return Query(protocol, NameOf(service), service * kInstancesAService, kInstancesAService);
}

std::string Services::NameOf(size_t service) const { return fmt::format("{}-{:06}", prefix_, service); }

std::string DataIdOf(size_t config) { return fmt::format("config-{:06}.properties", config); }

std::string ContentOf(size_t config, uint64_t revision) {
  constexpr size_t kBytes = 1024;
  std::string content = fmt::format("{}.{}.", config, revision);
  content.resize(kBytes, 'x');
  return content;
}

}  // namespace knacos::bench
