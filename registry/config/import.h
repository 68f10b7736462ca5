#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "common/status.h"
#include "registry/config/centre.h"

namespace knacos::config {

// What an import or a clone does about a config that exists.
enum class ImportPolicy : uint8_t { kAbort, kSkip, kOverwrite };

struct ImportReport {
  struct Failure {
    Key key;
    std::string reason;
  };

  size_t succeeded = 0;
  std::vector<Key> skipped;
  std::vector<Failure> failed;
};

// Checks every config, then publishes them in order and tells `on_published` of each. Blocks. If the store fails, the
// error says how far the import got.
Result<ImportReport> Import(Centre& centre, std::vector<Publication> configs, ImportPolicy policy,
                            const std::function<void(const Key&)>& on_published);

}  // namespace knacos::config
