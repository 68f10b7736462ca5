#pragma once

#include "common/clock.h"
#include "common/metrics.h"

namespace knacos {

// The CPU time that all of this process's threads have used.
Duration ProcessCpuTime();

// Writes the process_* series as they are now, under the names that every Prometheus client library gives them.
// `page` must be one that is made anew for each scrape.
void AddProcessSeries(Metrics& page);

}  // namespace knacos
