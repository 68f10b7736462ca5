#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "common/status.h"

namespace knacos::kube {

// Runs a credential plugin and returns its standard output. Its standard error is ours. It is killed after a minute,
// or a MiB of output.
Result<std::string> RunCommand(std::vector<std::string> args, const std::map<std::string, std::string>& extra_env,
                               const std::stop_token& stop);

}  // namespace knacos::kube
