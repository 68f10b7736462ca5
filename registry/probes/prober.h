#pragma once

#include <memory>
#include <string>

#include "registry/naming/persistent_clients.h"

namespace knacos::http_client {
class Transport;
}

namespace knacos::probes {

// Whether `ip`, an address in text, is on the local link, where clouds keep their metadata services. Anyone who can
// register an instance chooses what is probed.
bool IsLinkLocal(const std::string& ip);

// Runs TCP, HTTP and MySQL health checks. Thread-safe.
class Prober {
 public:
  explicit Prober(bool allow_link_local);
  ~Prober();

  // Blocks, for a name lookup and at most a few seconds more.
  naming::Probe::Outcome Run(const naming::Probe& probe) const;

 private:
  naming::Probe::Outcome CheckHttp(const naming::Probe& probe, const std::string& ip) const;

  const bool allow_link_local_;
  const std::unique_ptr<http_client::Transport> http_;
};

}  // namespace knacos::probes
