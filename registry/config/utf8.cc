#include "registry/config/utf8.h"

#include <simdjson.h>

namespace knacos::config {

bool IsUtf8(std::string_view text) { return simdjson::validate_utf8(text); }

}  // namespace knacos::config
