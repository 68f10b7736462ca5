#pragma once

#include <absl/strings/ascii.h>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/text.h"
#include "registry/api/http_call.h"

// What the lists that people browse have in common.
namespace knacos::api {

// The parameter `search`: found anywhere in a text, in either case, with `*` for any run of characters.
class SearchTerm {
 public:
  explicit SearchTerm(const HttpCall& call)
      : pattern_(absl::AsciiStrToLower("*" + std::string(call.Param("search")) + "*")) {}

  bool FoundIn(std::string_view text) const {
    return pattern_ == "**" || MatchesWildcard(pattern_, absl::AsciiStrToLower(std::string(text)));
  }

 private:
  std::string pattern_;
};

// The page that `items` would have if they were sorted, found in linear time. Reorders them.
template <typename Item, typename Less>
std::span<const Item> SortedPage(std::vector<Item>& items, const Paging& paging, const Less& less) {
  const auto begin = items.begin() + paging.Begin(items.size());
  const auto end = items.begin() + paging.End(items.size());
  std::nth_element(items.begin(), begin, items.end(), less);
  std::partial_sort(begin, end, items.end(), less);
  return {begin, end};
}

// A page, with the members of the JSON object `extra` beside its own. `extra` must have at least one.
inline HttpResponse PageAnswer(const Paging& paging, size_t total, std::string_view items_json,
                               std::string_view extra) {
  std::string page = paging.ToJson(total, items_json);
  page.back() = ',';
  return ResultAnswer(page.append(extra.substr(1)));
}

}  // namespace knacos::api
