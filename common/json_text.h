#pragma once

#include <string>
#include <string_view>

// For hot paths, which write JSON from cached pieces instead of building a document.
namespace knacos {

// Appends `text`, which is UTF-8, as a JSON string with its quotes.
void AppendJsonString(std::string& out, std::string_view text);

std::string JsonString(std::string_view text);

}  // namespace knacos
