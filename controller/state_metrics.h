#pragma once

#include <memory>

#include "common/metrics.h"
#include "controller/caches.h"

namespace knacos::controller {

// The series that are read afresh at each scrape: the process's, and those of the NacosClusters that exist then.
// `caches` must outlive the result.
std::shared_ptr<prometheus::Collectable> StateMetrics(const Caches& caches);

}  // namespace knacos::controller
