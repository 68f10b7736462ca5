#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/status.h"

namespace knacos {

// The error names the path and the system's reason.
Result<std::string> ReadFile(const std::string& path);

// Creates a file that only its owner can read, whole or not at all, unless it exists. Returns what the file then
// holds, so processes that race all get the winner's content.
Result<std::string> CreateFileOnce(const std::string& path, std::string_view content);

// The secret in the environment variable `variable`, or in the file that `variable`_FILE names, less a byte order
// mark and its final line end. Nullopt if neither is set.
Result<std::optional<std::string>> ReadSecret(const std::string& variable);

}  // namespace knacos
