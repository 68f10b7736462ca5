#pragma once

#include <stop_token>

#include "common/status.h"
#include "controller/settings.h"

namespace knacos::controller {

// Runs the operator until `stop` is requested: serves metrics, fills the caches, stands for leader and, as the
// leader, reconciles. An API server that is away or that refuses us is waited for. Fails on what waiting cannot mend,
// and when the Lease is lost.
Status RunOperator(Settings settings, const std::stop_token& stop);

}  // namespace knacos::controller
