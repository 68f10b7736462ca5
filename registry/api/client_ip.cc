#include "registry/api/client_ip.h"

#include "common/text.h"

namespace knacos::api {

// Each proxy appends the address that it saw, so the client is the last entry that is not itself a trusted proxy.
std::string_view ClientIp(const HttpExchange& exchange,
                          const std::function<bool(std::string_view ip)>& is_trusted_proxy) {
  std::string_view chain = exchange.header("X-Forwarded-For");
  if (chain.empty()) chain = exchange.header("X-Real-IP");
  std::string_view ip = exchange.remote_ip();
  if (chain.empty() || !IsUtf8(chain)) return ip;
  for (auto hops = Split(chain, ','); !hops.empty() && is_trusted_proxy(ip); hops.pop_back()) ip = Trim(hops.back());
  return ip;
}

}  // namespace knacos::api
