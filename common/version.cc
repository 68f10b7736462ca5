#include "common/version.h"

namespace knacos {

std::string_view Version() { return KNACOS_VERSION; }

}  // namespace knacos
