#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace knacos::auth {

// A map that keeps at least the `generation` keys used last, and at most twice as many. Not thread-safe. A pointer
// or reference into it lasts until the next call.
template <typename Value>
class RecentMap {
 public:
  explicit RecentMap(size_t generation) : generation_(generation) {}

  Value* Find(std::string_view key) {
    const absl::string_view name(key.data(), key.size());
    if (const auto found = young_.find(name); found != young_.end()) return &found->second;
    auto node = old_.extract(name);
    return node ? &Insert(key, std::move(node.mapped())) : nullptr;
  }

  Value& Insert(std::string_view key, Value value) {
    if (young_.size() >= generation_) old_ = std::exchange(young_, {});
    return young_.insert_or_assign(std::string(key), std::move(value)).first->second;
  }

 private:
  size_t generation_;
  absl::flat_hash_map<std::string, Value> young_;
  absl::flat_hash_map<std::string, Value> old_;
};

}  // namespace knacos::auth
