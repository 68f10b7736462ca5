#pragma once

#include <string_view>

namespace knacos::config {

bool IsUtf8(std::string_view text);

}  // namespace knacos::config
