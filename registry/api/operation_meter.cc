#include "registry/api/operation_meter.h"

namespace knacos::api {

OperationMeter::OperationMeter(Metrics& metrics, const std::string& protocol, const std::string& operation)
    : latency_(&metrics.Latency("knacos_request_duration_seconds", "Time from a request's arrival to its answer.",
                                {{"protocol", protocol}, {"operation", operation}})) {
  const auto counter = [&](const std::string& outcome) {
    return &metrics.Counter("knacos_requests_total",
                            "Requests answered: ok, refused (bad input or no access) or failed.",
                            {{"protocol", protocol}, {"operation", operation}, {"outcome", outcome}});
  };
  outcomes_ = {counter("ok"), counter("refused"), counter("failed")};
}

}  // namespace knacos::api
