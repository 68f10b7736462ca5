#include "kube/object.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <array>
#include <ctime>

#include "common/json_text.h"

namespace knacos::kube {
namespace {

std::string FormatSeconds(WallMillis time) {
  const std::time_t seconds = time / 1000;
  std::tm utc{};
  gmtime_r(&seconds, &utc);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%dT%H:%M:%S", &utc)};
}

}  // namespace

Json FromText(std::string_view text) {
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  return value.is_discarded() ? Json() : std::move(value);
}

std::string ToText(const Json& value) { return CompactJson(value); }

const Json& Field(const Json& object, FieldPath path) {
  static const Json kAbsent;
  const Json* at = &object;
  for (const std::string_view name : path) {
    const auto found = at->find(name);
    if (found == at->end()) return kAbsent;
    at = &*found;
  }
  return *at;
}

const std::string& TextField(const Json& object, FieldPath path) {
  static const std::string kEmpty;
  const Json& value = Field(object, path);
  return value.is_string() ? value.get_ref<const std::string&>() : kEmpty;
}

int64_t IntField(const Json& object, FieldPath path, int64_t fallback) {
  const Json& value = Field(object, path);
  return value.is_number_integer() ? value.get<int64_t>() : fallback;
}

bool BoolField(const Json& object, FieldPath path, bool fallback) {
  const Json& value = Field(object, path);
  return value.is_boolean() ? value.get<bool>() : fallback;
}

ObjectKey KeyOf(const Json& object) {
  return {TextField(object, {"metadata", "namespace"}), TextField(object, {"metadata", "name"})};
}

const Json& FindCondition(const Json& object, std::string_view type) {
  static const Json kNone;
  for (const Json& condition : Field(object, {"status", "conditions"})) {
    if (TextField(condition, {"type"}) == type) return condition;
  }
  return kNone;
}

bool HasCondition(const Json& object, std::string_view type) {
  return TextField(FindCondition(object, type), {"status"}) == "True";
}

std::string FormatTime(WallMillis time) { return FormatSeconds(time) + "Z"; }

std::string FormatMicroTime(WallMillis time) { return fmt::format("{}.{:03}000Z", FormatSeconds(time), time % 1000); }

std::optional<WallMillis> ParseTime(std::string_view text) {
  const std::string terminated(text);
  std::tm time{};
  const char* rest = strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &time);
  if (rest == nullptr) return std::nullopt;
  WallMillis millis = 0;
  if (*rest == '.') {
    ++rest;
    for (WallMillis unit = 100; *rest >= '0' && *rest <= '9'; ++rest, unit /= 10) millis += unit * (*rest - '0');
  }
  rest = strptime(rest, "%z", &time);
  if (rest == nullptr || *rest != '\0') return std::nullopt;
  const int64_t offset = time.tm_gmtoff;
  return (timegm(&time) - offset) * 1000 + millis;
}

}  // namespace knacos::kube
