#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Debian's Abseil has a string_view of its own, so these are the std::string_view forms of what we use.
namespace knacos {

std::string_view Trim(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);

// The pieces between separators, empty ones included. Empty text has no pieces.
std::vector<std::string_view> Split(std::string_view text, char separator);

// Whether `text` matches `pattern`, in which `*` stands for any run of characters.
bool MatchesWildcard(std::string_view pattern, std::string_view text);

// Whether `text` can go into JSON.
bool IsUtf8(std::string_view text);

// The length that Java reports for this UTF-8 text, in which Nacos states its limits.
size_t Utf16Length(std::string_view text);

// `host:port`, with brackets round a bare IPv6 address.
std::string JoinHostPort(std::string_view host, int port);

// As in a form or a query: `+` is a space. Decoding gives nullopt for a malformed escape.
std::string UrlEncode(std::string_view text);
std::optional<std::string> UrlDecode(std::string_view text);

// Nullopt unless the whole of `text` is a number that fits T.
template <typename T>
std::optional<T> ParseNumber(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace knacos
