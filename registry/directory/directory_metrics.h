#pragma once

#include <array>
#include <variant>

#include "common/metrics.h"
#include "registry/cluster/distro.h"

namespace knacos::directory {

class Directory;

// The series of naming, membership and Distro. Thread-safe.
class DirectoryMetrics {
 public:
  DirectoryMetrics(Metrics& metrics, const Directory& directory);

  void CountSent(const cluster::Message::Body& body, size_t bytes) const { sent_.Count(body, bytes); }
  void CountReceived(const cluster::Message::Body& body, size_t bytes) const { received_.Count(body, bytes); }
  void Count(const cluster::DistroActivity& activity) const;

  prometheus::Counter& forwards;
  prometheus::Counter& forwards_taken_back;
  prometheus::Counter& link_failures;

 private:
  class Traffic {
   public:
    Traffic(Metrics& metrics, const std::string& direction);
    void Count(const cluster::Message::Body& body, size_t bytes) const;

   private:
    static constexpr size_t kKinds = std::variant_size_v<cluster::Message::Body>;
    std::array<prometheus::Counter*, kKinds> messages_{};
    std::array<prometheus::Counter*, kKinds> bytes_{};
  };

  Traffic sent_;
  Traffic received_;
  std::vector<std::pair<int64_t cluster::DistroActivity::*, prometheus::Counter*>> activities_;
  prometheus::Histogram& sync_time_;
};

}  // namespace knacos::directory
