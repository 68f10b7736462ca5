#include "registry/config/search.h"

#include <algorithm>
#include <vector>

#include "common/text.h"

namespace knacos::config {
namespace {

bool ShareAnItem(std::string_view wanted, std::string_view held) {
  const std::vector<std::string_view> have = Split(held, ',');
  return std::ranges::any_of(Split(wanted, ','), [&](std::string_view item) {
    return std::ranges::find(have, Trim(item), Trim) != have.end();
  });
}

bool ContainsInOrder(std::string_view text, std::string_view pattern) {
  for (const std::string_view piece : Split(pattern, '*')) {
    const size_t at = text.find(piece);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + piece.size());
  }
  return true;
}

}  // namespace

bool Query::Matches(const Entry& entry) const {
  const auto fits = [this](std::string_view wanted, std::string_view name) {
    return wanted.empty() || (fuzzy ? MatchesWildcard(wanted, name) : wanted == name);
  };
  const Details& details = entry.formal->details;
  return entry.key.namespace_id() == namespace_id && fits(group, entry.key.group()) &&
         fits(data_id, entry.key.data_id()) && (app_name.empty() || app_name == details.app_name) &&
         (tags.empty() || ShareAnItem(tags, details.tags)) && (types.empty() || ShareAnItem(types, details.type)) &&
         ContainsInOrder(entry.formal->content, content);
}

}  // namespace knacos::config
