#pragma once

#include <string_view>

#include "common/json_text.h"
#include "common/log.h"

namespace knacos::auth {

// Logs who changed what. `user` is empty where no login was needed. `target` names the thing that was changed, and
// never holds a secret or a config's content. Values are quoted, so none can pass for another field.
inline void Audit(std::string_view user, std::string_view client_ip, std::string_view action, std::string_view target) {
  log::Info("audit action={} user={} ip={} target={}", action, JsonString(user), JsonString(client_ip),
            JsonString(target));
}

}  // namespace knacos::auth
