#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/status.h"

// Zip files in memory.
namespace knacos::config {

struct ZipFile {
  std::string name;
  std::string content;
};

struct ZipLimits {
  size_t files = 0;
  size_t unpacked_bytes = 0;
};

// In the archive's order, folders included. An archive past a limit is refused before anything is unpacked.
Result<std::vector<ZipFile>> Unzip(std::string_view bytes, const ZipLimits& limits);

Result<std::string> Zip(const std::vector<ZipFile>& files);

}  // namespace knacos::config
