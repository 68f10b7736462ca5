#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "common/clock.h"
#include "common/http_client/transport.h"
#include "common/status.h"
#include "kube/config.h"

namespace knacos::kube {

// Keeps a Config's token and certificates current. A file that cannot be read again keeps its last good value.
// Not thread-safe.
class Credentials {
 public:
  // `config` and `clock` must outlive this.
  Credentials(const Config& config, const Clock& clock);

  // Reads the files that are due: the token's every minute, the certificates' every five.
  Status ReadFiles();

  // ReadFiles(), and runs the plugin if what it last gave has expired.
  Status Refresh(const std::stop_token& stop);

  // The server refused these: the next Refresh() gets them all afresh.
  void Invalidate();

  const std::string& token() const { return token_; }
  const http_client::Options& transport_options() const { return options_; }

 private:
  Status RunPlugin(const ExecPlugin& plugin, const std::stop_token& stop);

  const Config& config_;
  const Clock& clock_;
  std::string token_;
  http_client::Options options_;
  MonoTime token_due_ = MonoTime::min();
  MonoTime certificates_due_ = MonoTime::min();
  WallMillis plugin_due_ = 0;
};

}  // namespace knacos::kube
