#pragma once

#include <string_view>

// The console's files, which the build puts into the program.
namespace knacos::console::embedded {

extern const std::string_view kPage;
extern const std::string_view kIcon;
extern const std::string_view kScript;
extern const std::string_view kScriptGzip;
extern const std::string_view kStyles;
extern const std::string_view kStylesGzip;

}  // namespace knacos::console::embedded
