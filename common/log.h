#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "common/status.h"

// One line an event, on standard error. Control characters in a message are escaped, so users' text cannot forge a
// line. Thread-safe.
namespace knacos::log {

enum class Level : uint8_t { kDebug, kInfo, kWarn, kError };

// `name` is debug, info, warn or error. May be called at any time.
Status SetLevel(std::string_view name);

// `name` is text or json. Call before other threads start.
Status SetFormat(std::string_view name);

bool Enabled(Level level);
void Write(Level level, fmt::string_view format, fmt::format_args args);

template <typename... Args>
void Debug(fmt::format_string<Args...> format, Args&&... args) {
  if (Enabled(Level::kDebug)) Write(Level::kDebug, format, fmt::make_format_args(args...));
}
template <typename... Args>
void Info(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kInfo, format, fmt::make_format_args(args...));
}
template <typename... Args>
void Warn(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kWarn, format, fmt::make_format_args(args...));
}
template <typename... Args>
void Error(fmt::format_string<Args...> format, Args&&... args) {
  Write(Level::kError, format, fmt::make_format_args(args...));
}

}  // namespace knacos::log
