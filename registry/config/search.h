#pragma once

#include <string_view>

#include "registry/config/entry.h"

namespace knacos::config {

// A search within one namespace. An empty field matches everything.
struct Query {
  bool Matches(const Entry& entry) const;  // `entry` must have a formal version.

  std::string_view namespace_id;
  std::string_view group;
  std::string_view data_id;
  bool fuzzy = false;  // Whether `*` is a wildcard in the group and the data id.
  std::string_view app_name;
  std::string_view tags;     // Comma-separated; any of them.
  std::string_view types;    // Comma-separated; any of them.
  std::string_view content;  // Found anywhere in the content; `*` is a wildcard.
};

}  // namespace knacos::config
