// What one request costs a server.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "bench/canned_server.h"
#include "bench/population.h"
#include "bench/usage.h"
#include "common/crypto.h"

namespace knacos::bench {
namespace {

// Gives the operation with this sequence number, for this client.
using Sequence = std::function<Operation(size_t client, size_t number)>;

struct Sample {
  double CpuMicrosEach() const { return ToSeconds(cpu) * 1e6 / static_cast<double>(latencies.size()); }

  std::vector<Duration> latencies;
  Duration elapsed{};
  Duration cpu{};
};

Sample Saturate(Driver& driver, const Options& options, const Driver::Clients& clients, const Sequence& sequence,
                const std::function<Duration()>& cpu_time) {
  size_t number = 0;
  const auto drive_for = [&](Duration duration) {
    const MonoTime end = Now() + duration;
    return driver.Drive(clients, [&, first = number](size_t client) -> std::optional<Operation> {
      if (number > first && Now() >= end) return std::nullopt;
      return sequence(client, number++);
    });
  };
  driver.Step("warming up");
  drive_for(options.warm_up);
  driver.Step("measuring");
  const Duration cpu_before = cpu_time();
  const MonoTime start = Now();
  std::vector<Duration> latencies = drive_for(options.duration);
  return {std::move(latencies), Now() - start, cpu_time() - cpu_before};
}

Figures MeasureSequence(Driver& driver, const Options& options, Protocol protocol, const Sequence& sequence) {
  const Driver::Clients clients = driver.Connect(protocol, options.servers[0], options.connections);
  Sample sample = Saturate(driver, options, clients, sequence, [&options] { return CpuTime(options.pids); });
  driver.Close(clients);
  Figures figures;
  if (!options.pids.empty()) figures.emplace_back("cpu_us", sample.CpuMicrosEach());
  figures.emplace_back("requests_per_s", static_cast<double>(sample.latencies.size()) / ToSeconds(sample.elapsed));
  AddLatencies(figures, std::move(sample.latencies));
  return figures;
}

// The same load on a server that only repeats the real one's reply to the first operation.
double MeasureFloor(Driver& driver, const Options& options, Protocol protocol, const Sequence& sequence) {
  driver.Step("recording a reply for the floor");
  std::string type;
  std::string body;
  driver.Do(*driver.Connect(protocol, options.servers[0], 1)[0], {sequence(0, 0).request, [&](const Message& reply) {
                                                                    type = reply.type;
                                                                    body = reply.body;
                                                                    return Status();
                                                                  }});
  const CannedServer server(static_cast<int>(options.floor_threads), type, body);
  const Driver::Clients clients = driver.Connect(protocol, server.address(), options.connections);
  const auto other_threads = [] {
    timespec own{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
    return CpuTime({getpid()}) - std::chrono::seconds(own.tv_sec) - std::chrono::nanoseconds(own.tv_nsec);
  };
  const Sample sample =
      Saturate(driver, options, clients, [&sequence](size_t, size_t) { return sequence(0, 0); }, other_threads);
  driver.Close(clients);
  return sample.CpuMicrosEach();
}

Figures MeasureWithFloor(Driver& driver, const Options& options, Protocol protocol, const Sequence& sequence) {
  Figures figures = MeasureSequence(driver, options, protocol, sequence);
  if (options.floor_threads > 0) figures.emplace_back("floor_us", MeasureFloor(driver, options, protocol, sequence));
  return figures;
}

// `read` is given each of `keys` in turn, in an order that no cache of the processor can follow.
Figures MeasureReads(Driver& driver, const Options& options, Protocol protocol, size_t keys,
                     const std::function<Operation(size_t key)>& read) {
  constexpr size_t kStride = 1'000'003;  // A prime.
  const Sequence sequence = [&](size_t /*client*/, size_t number) { return read(number * kStride % keys); };
  driver.Step("reading every key once");
  size_t key = 0;
  const Driver::Clients readers = driver.Connect(protocol, options.servers[0], options.connections);
  driver.Drive(readers, [&](size_t) { return key < keys ? std::optional(read(key++)) : std::nullopt; });
  driver.Close(readers);
  Figures figures = MeasureWithFloor(driver, options, protocol, sequence);
  if (!options.pids.empty()) figures.emplace_back("resident_mib", ResidentMiB(options.pids));
  return figures;
}

}  // namespace

void AddLatencies(Figures& figures, std::vector<Duration> latencies) {
  std::ranges::sort(latencies);
  figures.emplace_back("median_ms", 1e3 * ToSeconds(latencies[latencies.size() / 2]));
  figures.emplace_back("p99_ms", 1e3 * ToSeconds(latencies[latencies.size() * 99 / 100]));
}

Figures MeasureQuery(Driver& driver, const Options& options, Protocol protocol) {
  const Services services(driver, options, kInstancesAService);
  return MeasureReads(driver, options, protocol, options.services,
                      [&](size_t service) { return services.QueryOf(protocol, service); });
}

Figures MeasureRegister(Driver& driver, const Options& options, Protocol protocol) {
  const Services background(driver, options, kInstancesAService);
  const std::string prefix = FreshName("changing");
  return MeasureWithFloor(driver, options, protocol, [&](size_t client, size_t number) {
    return Register(protocol, fmt::format("{}-{}", prefix, client), client, static_cast<int64_t>(number));
  });
}

Figures MeasureConfigRead(Driver& driver, const Options& options, Protocol protocol) {
  driver.Step(fmt::format("publishing {} configs", options.configs));
  int64_t next = 0;
  const Driver::Clients writers = driver.Connect(protocol, options.servers[0], 8);
  driver.Drive(writers, [&](size_t) -> std::optional<Operation> {
    if (next == options.configs) return std::nullopt;
    const size_t config = next++;
    return Publish(protocol, DataIdOf(config), ContentOf(config));
  });
  driver.Close(writers);
  driver.Pause(options.warm_up);  // Other servers serve a config some time after they have acknowledged it.
  return MeasureReads(driver, options, protocol, options.configs,
                      [protocol](size_t config) { return Read(protocol, DataIdOf(config), ContentOf(config)); });
}

Figures MeasureConfigPublish(Driver& driver, const Options& options, Protocol protocol) {
  const uint64_t run = RandomId() >> 1;
  return MeasureSequence(driver, options, protocol, [&](size_t /*client*/, size_t number) {
    const size_t config = number % options.configs;
    return Publish(protocol, DataIdOf(config), ContentOf(config, run + number));
  });
}

}  // namespace knacos::bench
