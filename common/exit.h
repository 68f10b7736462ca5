#pragma once

#include <cstdio>
#include <cstdlib>

namespace knacos {

// Ends a program without running static destructors. The HTTP client's threads cannot be stopped, and may still be
// using what those would destroy.
[[noreturn]] inline void Exit(int status) {
  std::fflush(nullptr);
  std::quick_exit(status);
}

}  // namespace knacos
