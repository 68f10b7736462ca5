#pragma once

#include <sys/types.h>

#include <vector>

#include "common/clock.h"

// What processes on this machine use, added up. Both throw std::runtime_error if one cannot be read.
namespace knacos::bench {

// In user and system mode, on all threads.
Duration CpuTime(const std::vector<pid_t>& processes);

double ResidentMiB(const std::vector<pid_t>& processes);

}  // namespace knacos::bench
