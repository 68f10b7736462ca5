#pragma once

#include <prometheus/counter.h>

#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "common/clock.h"
#include "common/executor.h"
#include "registry/fanout/notifier.h"
#include "registry/store/countdown.h"
#include "registry/transport/peers.h"

namespace knacos {
class Metrics;
}

namespace knacos::store {

// The sending half of the fan-out: carries out what fanout::Notifier decides. Thread-safe. What it is given must
// outlive it, and the loops must stop before it is destroyed.
class Announcer {
 public:
  // How long a publisher waits for linked members.
  static constexpr Duration kPatience = 1s;

  Announcer(Peers& peers, const Clock& clock, Metrics& metrics);

  void Start(Executor& timers);

  // Tells every other member. The result ends when the linked ones have answered.
  Countdown Announce(const fanout::Notice& notice);

 private:
  struct PathMeter {
    PathMeter(Metrics& metrics, const std::string& path);
    prometheus::Counter& sent;
    prometheus::Counter& failed;
  };

  using Deliveries = std::vector<fanout::Delivery>;

  Deliveries Decide(const std::function<Deliveries(MonoTime now)>& step);
  void Send(const Deliveries& deliveries, const std::optional<Countdown>& awaited = std::nullopt);

  Peers& peers_;
  const Clock& clock_;
  PathMeter link_;
  PathMeter http_;
  prometheus::Counter& dropped_departed_;
  prometheus::Counter& dropped_overflow_;

  std::mutex mutex_;
  fanout::Notifier notifier_;
};

}  // namespace knacos::store
