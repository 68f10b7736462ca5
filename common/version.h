#pragma once

#include <string_view>

namespace knacos {

// This release, such as "1.2.3".
std::string_view Version();

}  // namespace knacos
