#pragma once

#include <sys/resource.h>

#include <csignal>

namespace knacos {

// Each connection takes a descriptor, and the usual soft limit is 1024.
inline void PrepareForManySockets() {
  std::signal(SIGPIPE, SIG_IGN);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

}  // namespace knacos
