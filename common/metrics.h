#pragma once

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>

#include <functional>
#include <map>
#include <memory>
#include <string>

namespace prometheus {
class Collectable;
}

namespace knacos {

// A program's series. Thread-safe. Asking again for a name and labels gives the same series, which lives as long as
// this object; hot paths keep the reference. Label values come from a fixed set, never from users.
class Metrics {
 public:
  using Labels = std::map<std::string, std::string>;

  Metrics();
  ~Metrics();

  prometheus::Counter& Counter(const std::string& name, const std::string& help, const Labels& labels = {});
  prometheus::Gauge& Gauge(const std::string& name, const std::string& help, const Labels& labels = {});

  // A histogram of seconds, with buckets from 100 µs to 30 s.
  prometheus::Histogram& Latency(const std::string& name, const std::string& help, const Labels& labels = {});

  // A gauge that calls `read` at each scrape, on the scraping thread.
  void Sample(const std::string& name, const std::string& help, const Labels& labels, std::function<double()> read);

  // In Prometheus's text format.
  std::string Render() const;

  std::shared_ptr<prometheus::Collectable> collectable() const;

 private:
  class Series;
  std::shared_ptr<Series> series_;
};

}  // namespace knacos
