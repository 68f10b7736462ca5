#pragma once

#include <string>
#include <string_view>

namespace knacos {

// Appends `text`, which is UTF-8, as a JSON string with its quotes. Hot paths write JSON from such pieces instead of
// building a document.
void AppendJsonString(std::string& out, std::string_view text);

std::string JsonString(std::string_view text);

// The text of an nlohmann::json. Bytes that are not UTF-8, which another program may have stored, become U+FFFD.
template <typename Json>
std::string CompactJson(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace knacos
