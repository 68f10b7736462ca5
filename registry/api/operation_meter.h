#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "common/clock.h"
#include "common/metrics.h"

namespace knacos::api {

// Counts and times the requests of one operation. Thread-safe.
class OperationMeter {
 public:
  enum class Outcome : uint8_t { kOk, kRefused, kFailed };

  OperationMeter(Metrics& metrics, const std::string& protocol, const std::string& operation);

  // By the classes of HTTP statuses: 4xx is the caller's fault and 5xx is ours.
  static Outcome OutcomeOf(int status) {
    return status < 400 ? Outcome::kOk : status < 500 ? Outcome::kRefused : Outcome::kFailed;
  }

  void Record(Outcome outcome, Duration took) const {
    outcomes_[static_cast<size_t>(outcome)]->Increment();
    latency_->Observe(ToSeconds(took));
  }

 private:
  std::array<prometheus::Counter*, 3> outcomes_{};
  prometheus::Histogram* latency_;
};

}  // namespace knacos::api
