#pragma once

#include <string>

#include "bench/workloads.h"

// The services and configs that workloads read.
namespace knacos::bench {

inline constexpr size_t kInstancesAService = 10;

// Differs at each call, so that nothing which an earlier run left can be mistaken for this one's.
std::string FreshName(std::string_view stem);

class Services {
 public:
  // Registers `options.services` of them from at least `holders` gRPC connections, which stay open.
  Services(Driver& driver, const Options& options, size_t holders);

  Operation QueryOf(Protocol protocol, size_t service) const;

 private:
  std::string NameOf(size_t service) const;

  const std::string prefix_ = FreshName("service");
};

// Configs keep their names from run to run, since servers store them.
std::string DataIdOf(size_t config);
std::string ContentOf(size_t config, uint64_t revision = 0);  // 1 kB.

}  // namespace knacos::bench
