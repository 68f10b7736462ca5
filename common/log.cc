#include "common/log.h"

#include <absl/strings/escaping.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "common/json_text.h"
#include "common/text.h"

namespace knacos::log {
namespace {

constexpr std::array<std::string_view, 4> kLevelNames = {"debug", "info", "warn", "error"};
constexpr std::array kSpdlogLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                      spdlog::level::err};

std::atomic<Level> threshold = Level::kInfo;
bool as_json = false;

// Never destroyed: library threads may log while the process exits.
spdlog::logger& Logger() {
  static spdlog::logger* const logger = [] {
    auto* made = new spdlog::logger("", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made->set_level(spdlog::level::debug);
    made->set_pattern("%Y-%m-%dT%T.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  return *logger;
}

std::string OnOneLine(std::string message) {
  const bool plain = std::ranges::none_of(message, [](unsigned char c) { return c < ' '; });
  return plain ? std::move(message) : absl::Utf8SafeCEscape(message);
}

}  // namespace

Status SetLevel(std::string_view name) {
  const auto* found = std::ranges::find(kLevelNames, name);
  if (found == kLevelNames.end()) {
    return Status::Invalid(fmt::format("'{}' is not a log level: use debug, info, warn or error", name));
  }
  threshold = static_cast<Level>(found - kLevelNames.begin());
  return {};
}

Status SetFormat(std::string_view name) {
  if (name == "text") return {};
  if (name != "json") return Status::Invalid(fmt::format("'{}' is not a log format: use text or json", name));
  as_json = true;
  Logger().set_pattern(R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%v})", spdlog::pattern_time_type::utc);
  return {};
}

bool Enabled(Level level) { return level >= threshold.load(std::memory_order_relaxed); }

void Write(Level level, fmt::string_view format, fmt::format_args args) {
  if (!Enabled(level)) return;
  std::string message = fmt::vformat(format, args);
  if (!IsUtf8(message)) message = absl::CEscape(message);
  const std::string line = as_json ? JsonString(message) : OnOneLine(std::move(message));
  Logger().log(kSpdlogLevels.at(static_cast<size_t>(level)), spdlog::string_view_t(line));
}

}  // namespace knacos::log
