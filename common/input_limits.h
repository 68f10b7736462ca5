#pragma once

#include <cstdint>

namespace knacos {

// Limits on the shape of what users send. Parsers in every layer apply them, so they belong to the process: they are
// set with the other settings, before any thread starts.
struct InputLimits {
  int64_t json_depth = 64;
  int64_t yaml_depth = 64;
  int64_t metadata_length = 16384;  // Keys and values together. Users of Nacos often have to raise its 1024.
  int64_t metadata_keys = 512;
  int64_t fuzzy_watches = 20;
};

inline InputLimits input_limits;

}  // namespace knacos
