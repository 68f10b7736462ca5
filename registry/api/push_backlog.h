#pragma once

#include <cstddef>

namespace knacos::api {

class Session;

// Pushes that wait to be sent or to be acknowledged.
struct PushBacklog {
  size_t naming = 0;
  size_t config = 0;
};

// Adds those of `session`, which must be one of an RpcRouter's, to `total`. Thread-safe.
void AddPushBacklog(Session& session, PushBacklog& total);

}  // namespace knacos::api
